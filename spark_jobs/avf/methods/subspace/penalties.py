"""One-column tables for what random cuts tend to miss: a lone value, or a far-out number.

A row in a cell whose share is under RARE loses a multiple of ln(RARE / share) from its score.
"""

from dataclasses import dataclass

import numpy as np

from avf.counting.features import Encoded
from avf.methods.subspace.axes import ColumnProfile
from avf.methods.subspace.tables import FIXED_POINT
from avf.serial import stored
from avf.table.codes import positions_of
from avf.table.values import as_numbers

RARE = 0.002
VALUE_STRENGTH = 3
"""The cuts already set far-out numbers apart, but put a typo beside the rarest true value."""
MOST_PENALTY = 9.0
"""About what lies between the fullest cell of a table and an empty one."""
NEVER_SEEN = np.log(2)
"""What no fitted row had counts as half as common as the rarest that one did."""
TAIL_SHARE = 0.01
LEAST_TAIL_ROWS = 2
"""The bulk leaves out so many numbers at each end, or a small table's outlier would be in it."""
FENCES = 0.5 * 2.0 ** np.arange(12)
"""How far beyond the bulk each cell of far-out numbers begins, in widths of the bulk."""
LARGE_TABLE = 10_000
NEAR_FENCES = 5
"""Past these, a share is halved at each fence, as the cell is twice as wide as the last."""


@stored("rare_values")
@dataclass(frozen=True)
class RareValues:
    feature: int
    penalties: np.ndarray
    """For each code."""

    @classmethod
    def fit(cls, column: ColumnProfile) -> "RareValues":
        """Values count with all that are as rare, so a column of mostly rare ones stays quiet."""
        counts = column.feature.counts
        ascending = np.sort(counts)
        as_rare = ascending.cumsum()[np.searchsorted(ascending, counts.clip(1), "right") - 1]
        penalties = _penalties(as_rare / column.feature.rows, counts > 0, VALUE_STRENGTH)
        if column.new_share:
            penalties[column.feature.unseen] = 0
        return cls(column.position, penalties)

    def find(self, rows: Encoded) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the penalised rows, and their penalties."""
        coded = rows.coded(self.feature)
        positions = positions_of(coded.local, self.penalties[coded.mapping] > 0)
        return positions, self.penalties[coded.at(positions)]


@stored("far_numbers")
@dataclass(frozen=True)
class FarNumbers:
    feature: int
    edges: np.ndarray
    penalties: np.ndarray
    """For each cell between the edges, and the two beyond them."""
    usual: tuple[float, float]
    """No number from the first up to the second has a penalty."""
    missing: int
    """The penalty of a missing number."""

    @classmethod
    def fit(cls, column: ColumnProfile) -> "FarNumbers":
        """A cell counts with all that lie farther out."""
        index, feature, ordered, _ = column
        low, high = (feature.bins.low, feature.bins.high) if feature.bins else ordered[[0, -1]]
        outside = max(int(TAIL_SHARE * len(ordered)), min(LEAST_TAIL_ROWS, len(ordered) // 10))
        start, end = ordered[[outside, -1 - outside]]
        width = end - start or np.abs(ordered - start).mean() * 10 or high - low
        seen = [low, np.nextafter(high, np.inf)]
        below, above = start - FENCES * width, np.nextafter(end + FENCES * width, np.inf)
        edges = np.unique([*below, *above, *seen])
        starts, ends = np.append(-np.inf, edges), np.append(edges, np.inf)
        before, up_to = np.searchsorted(ordered, [starts, ends])
        farther = np.minimum(up_to, len(ordered) - before).clip(0.5)
        fences = (starts[:, None] >= above).sum(axis=1) + (ends[:, None] <= below).sum(axis=1)
        # A small table cannot show how rare its far numbers are, so their distance stands in.
        rows = (len(ordered) * 4.0 ** (fences - 3)).clip(max=LARGE_TABLE).clip(len(ordered))
        shares = np.where(fences, farther / rows / 2.0 ** (fences - NEAR_FENCES).clip(0), 1)
        penalties = _penalties(shares, seen=(starts >= seen[0]) & (ends <= seen[1]))
        free = np.flatnonzero(penalties == 0)
        usual = float(starts[free[0]]), float(ends[free[-1]])
        gaps = feature.counts[feature.missing]
        missing = _penalties(gaps / feature.rows, seen=gaps > 0, strength=VALUE_STRENGTH)
        return cls(index, edges, penalties, usual, int(missing))

    def find(self, rows: Encoded) -> tuple[np.ndarray, np.ndarray]:
        name, (low, high) = rows.features[self.feature].name, np.array(self.usual)
        positions = rows.chunk.where(name, lambda numbers: ~((numbers >= low) & (numbers < high)))
        if not len(positions):
            return positions, self.penalties[:0]
        found = as_numbers(rows.chunk.values_at(name, positions))
        penalties = self.penalties[np.searchsorted(self.edges, found, "right")]
        return positions, np.where(np.isnan(found), self.missing, penalties)


def penalties_of(column: ColumnProfile) -> list[RareValues | FarNumbers]:
    if not len(column.numbers):
        return [RareValues.fit(column)]
    far, feature = FarNumbers.fit(column), column.feature
    if feature.bins:
        return [far]
    # A few numbers may be codes, so a new one stands out even between two that are known.
    return [far, RareValues(column.position, RareValues.fit(column).penalties * feature.unseen)]


def _penalties(shares: np.ndarray, seen: np.ndarray, strength: int = 1) -> np.ndarray:
    with np.errstate(divide="ignore"):
        penalties = (strength * np.log(RARE / shares)).clip(0, MOST_PENALTY) + NEVER_SEEN * ~seen
    return np.rint(penalties * FIXED_POINT).astype(np.int32)
