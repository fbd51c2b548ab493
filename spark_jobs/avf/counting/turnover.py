"""Columns whose values come and go, as invoice numbers do. There, a new value is no evidence."""

import numpy as np

from avf.counting.features import Encoded, Feature

BLOCKS = 8
LEAST_PASSING_VALUES = {"text": 10, "number": 3}
"""Fewer values that come and go are oddities, or a few categories in a sorted table."""
ROUTINE_SHARE = 0.002


def new_value_share(sample: Encoded, index: int) -> float:
    """The share of later rows expected to hold a new value; 0 unless new values are routine.

    This is the Good-Turing estimate, with a block of consecutive rows left out in place of one
    row, since rows come in baskets and sessions that share a value.
    """
    feature = sample.features[index]
    least = LEAST_PASSING_VALUES.get(feature.kind)
    if least is None or feature.bins or feature.missing < least:
        return 0.0
    codes = sample.codes(index)
    blocks = np.zeros(feature.size, np.uint8)
    for block in np.array_split(codes, BLOCKS):
        blocks += np.bincount(block, minlength=feature.size) > 0
    passing = blocks == 1
    passing[feature.missing] = False
    share = float(passing[codes].mean())
    return share if passing.sum() >= least and share >= ROUTINE_SHARE else 0.0


def stand_in(feature: Feature, new_share: float) -> int:
    """The code that a new value is scored as: the median of the rarest `new_share` of the rows."""
    order = np.argsort(-feature.counts[: feature.missing], kind="stable")
    rows = feature.counts[order].cumsum()
    return int(order[np.searchsorted(rows, rows[-1] - new_share * feature.rows / 2)])
