# UCI Machine Learning Repository; W. Wolberg, University of Wisconsin Hospitals.
description: Downloads 20 kB from UCI. Wisconsin breast cancer, 699 rows; malignant samples are the outliers.
source: https://archive.ics.uci.edu/ml/machine-learning-databases/breast-cancer-wisconsin/breast-cancer-wisconsin.data
schedule: manual
read:
  names: [sample, clump_thickness, cell_size, cell_shape, marginal_adhesion, epithelial_size,
          bare_nuclei, bland_chromatin, normal_nucleoli, mitoses, class]
  missing: ["?"]
method: avf
categorical: all
id: sample
label: class
outlier: 4
top: 241
