# UCI Machine Learning Repository; D. Malerba, University of Bari.
description: Downloads 100 kB from UCI. Page blocks, 5,473 rows; those that are not text are the outliers.
source: https://archive.ics.uci.edu/ml/machine-learning-databases/page-blocks/page-blocks.data.Z
schedule: manual
read:
  delimiter: spaces
  names: [height, length, area, eccentricity, p_black, p_and, mean_transitions, black_pixels,
          black_and, transitions, class]
method: avf
label: class
outlier: [2, 3, 4, 5]
top: 560
