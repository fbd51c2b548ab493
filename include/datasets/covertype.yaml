# UCI Machine Learning Repository; J. Blackard, D. Dean and C. Anderson.
description: Downloads 11 MB from UCI. Forest cover, 581,012 rows.
source: https://archive.ics.uci.edu/ml/machine-learning-databases/covtype/covtype.data.gz
schedule: manual
read:
  names: [elevation, aspect, slope, hydrology_horizontal, hydrology_vertical, roadways_horizontal,
          hillshade_9am, hillshade_noon, hillshade_3pm, fire_points_horizontal, wilderness_1,
          wilderness_2, wilderness_3, wilderness_4, soil_1, soil_2, soil_3, soil_4, soil_5, soil_6,
          soil_7, soil_8, soil_9, soil_10, soil_11, soil_12, soil_13, soil_14, soil_15, soil_16,
          soil_17, soil_18, soil_19, soil_20, soil_21, soil_22, soil_23, soil_24, soil_25, soil_26,
          soil_27, soil_28, soil_29, soil_30, soil_31, soil_32, soil_33, soil_34, soil_35, soil_36,
          soil_37, soil_38, soil_39, soil_40, cover_type]
method: avf
# Shown, but not scored: its classes do not mark outliers.
ignore: cover_type
