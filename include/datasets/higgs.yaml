# UCI Machine Learning Repository; P. Baldi, P. Sadowski and D. Whiteson.
description: Downloads 2.8 GB from UCI. HIGGS particle collisions, 11 million rows.
source: https://archive.ics.uci.edu/ml/machine-learning-databases/00280/HIGGS.csv.gz
schedule: manual
read:
  names: [signal, lepton_pt, lepton_eta, lepton_phi, missing_energy, missing_energy_phi, jet_1_pt,
          jet_1_eta, jet_1_phi, jet_1_b_tag, jet_2_pt, jet_2_eta, jet_2_phi, jet_2_b_tag, jet_3_pt,
          jet_3_eta, jet_3_phi, jet_3_b_tag, jet_4_pt, jet_4_eta, jet_4_phi, jet_4_b_tag, m_jj,
          m_jjj, m_lv, m_jlv, m_bb, m_wbb, m_wwbb]
method: avf
# Shown, but not scored: its classes do not mark outliers.
ignore: signal
