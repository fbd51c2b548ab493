"""An axis that tells apart the categories of answered rows, even those that the baseline lacks."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avf.counting.features import Encoded
from avf.serial import stored
from avf.table.chunks import Elementwise


@stored("value_axis")
@dataclass(frozen=True)
class ValueAxis:
    """Values that were mostly confirmed lie above 0, and the dismissed below. Others lie at 0."""

    feature: int
    answered: pa.Array
    positions: np.ndarray
    """For each answered value, and then for all others."""

    def values(self, rows: Encoded, then: Elementwise = np.asarray) -> np.ndarray:
        levels = rows.chunk.levels(rows.features[self.feature].name)
        found = pc.index_in(levels.text, self.answered).fill_null(len(self.answered))
        return then(self.positions)[found.to_numpy()].take(levels.codes)


def value_axis(answers: Encoded, index: int, is_outlier: np.ndarray) -> ValueAxis:
    levels = answers.chunk.levels(answers.features[index].name)
    votes = np.bincount(levels.codes, np.where(is_outlier, 1, -1), len(levels.values))
    order = np.argsort(votes, kind="stable")
    positions = np.arange(len(order)) - np.count_nonzero(votes <= 0) + (votes[order] > 0)
    return ValueAxis(index, levels.text.take(order), np.append(positions, 0).astype(np.float32))
