"""The rule by which each measure alarms, at normal sensitivity.

Steps are on a measure's stabilised scale. For a share that is the arcsine of its root, where 0.1 is
from none to 1%, and 0.45 from none to 19%. For a level or a count it is the logarithm.
"""

import numpy as np

from avf_pipeline.monitor.series import Rule

BOTH = (1, -1)
NEVER = np.inf
RULES = {
    "volume": Rule(5, 0.15, gross_step=2.3, signs=BOTH, fault=False),
    "rejected": Rule(1.5, 0.0005, gross_step=0.0005),
    "duplicates": Rule(4, 0.04, gross_step=0.2),
    "stale": Rule(4, 0.4, gross_step=0.9),
    "stale_values": Rule(4, 0.6, gross_step=0.9),
    "absent": Rule(4, 0.5, gross_step=0.5),
    "added": Rule(4, 0.5, gross_step=0.5, fault=False),
    "repeated_ids": Rule(4, 0.04, gross_step=0.2),
    "returning_ids": Rule(5, 0.15),
    "new_values": Rule(6, 0.4, fault=False),
    "fresh_values": Rule(6, 0.4, fault=False),
    "missing_hours": Rule(5, 0.2, margin=1.4),
    "missing": Rule(4, 0.04, 0.45, gross_step=0.6, routine_steps=(0.2, 0.9), all_is_enough=True),
    "placeholder": Rule(3.4, 0.06, 0.6, gross_step=0.2, routine_steps=(0.12, 0.9)),
    "zero": Rule(5, 0.08, 0.6, gross_step=1.2, routine_steps=(0.08, 0.9)),
    "negative": Rule(4, 0.05, 0.5, gross_step=0.8, routine_steps=(0.1, 1.2)),
    "positive": Rule(5, 0.05, 0.5, gross_step=0.8, routine_steps=(0.3, 1.3)),
    "outside": Rule(4, 0.05, 0.4, gross_step=0.3),
    "shape": Rule(5, 0.08, gross_step=0.5),
    "loose_shape": Rule(5, 0.35),
    "precision": Rule(7, 0.8, gross_step=1.2),
    "odd_shape": Rule(5, NEVER, 0.6),
    "whole": Rule(6, NEVER, 1.1, signs=BOTH),
    "commonest": Rule(6.5, 0.45, 0.7, gross_step=1.1),
    "level": Rule(8, 0.1, 0.45, gross_step=2.0, signs=BOTH, fault=False),
    "length": Rule(8, 0.15, 0.3, signs=BOTH),
    "clock": Rule(3, 0.75, 2.5, signs=BOTH),
    "highest": Rule(6, 2.0, gross_step=5.0, clearance=2.3, fault=False),
    "lowest": Rule(6, 2.0, gross_step=5.0, clearance=2.3, fault=False),
    "value": Rule(8, 0.15, signs=BOTH, fault=False),
    "vanished": Rule(6.5, 1.8, clearance=1.3, margin=1.4, signs=(-1,), fault=False),
}
