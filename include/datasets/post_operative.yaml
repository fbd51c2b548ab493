# UCI Machine Learning Repository; S. Summers and L. Woolery.
description: Downloads 4 kB from UCI. 90 patients after surgery; those sent home or to intensive care are the outliers.
source: https://archive.ics.uci.edu/ml/machine-learning-databases/postoperative-patient-data/post-operative.data
schedule: manual
read:
  names: [core_temperature, surface_temperature, oxygen, blood_pressure, surface_stability,
          core_stability, pressure_stability, comfort, decision]
  missing: ["?"]
method: avf
categorical: all
label: decision
outlier: [I, S]
top: 26
