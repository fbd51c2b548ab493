# UCI Machine Learning Repository; W. Wolberg, University of Wisconsin Hospitals.
description: Wisconsin breast cancer, all 699 rows. Malignant samples are the outliers.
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
