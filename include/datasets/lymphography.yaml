# UCI Machine Learning Repository; M. Zwitter and M. Soklic, Institute of Oncology, Ljubljana.
description: Downloads 6 kB from UCI. Lymphography, 148 rows; the two rare classes are the outliers.
source: https://archive.ics.uci.edu/ml/machine-learning-databases/lymphography/lymphography.data
schedule: manual
read:
  names: [class, lymphatics, block_of_afferent, block_of_lymph_c, block_of_lymph_s, by_pass,
          extravasates, regeneration, early_uptake, nodes_diminished, nodes_enlarged,
          changes_in_lymph, defect_in_node, changes_in_node, changes_in_structure, special_forms,
          dislocation, exclusion_of_node, number_of_nodes]
method: avf
categorical: all
label: class
outlier: [1, 4]
top: 6
