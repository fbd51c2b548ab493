"""A number far outside its column's usual range."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa

from avf.checks import OnFeatures
from avf.counting.features import Encoded, Feature
from avf.counting.reasons import for_each_value, statement
from avf.results import PatternKind
from avf.table.values import as_numbers, range_text, share_text

TAILS = (0.02, 0.005, 0.001, 0.0002)
"""Shares of the rows left outside the usual range. A long-tailed column takes a later one."""
REACH = 3
"""How many times the usual range's width a number must lie beyond it."""
CROWDED = 0.0005
MIN_NUMBERS = 20
PLACEHOLDER_GAP = 100
"""A few values beyond all others by this many times their range, as 999999999 is, set no fence."""


@dataclass(frozen=True)
class OutOfRange(OnFeatures):
    kind: ClassVar[PatternKind] = "out_of_range"
    indexes: tuple[int]
    usual: tuple[float, float]
    share: float
    """Of the baseline's numbers, in the usual range."""
    fences: tuple[float, float]
    routine: np.ndarray
    """Placeholders that the baseline has too often for them to be news."""

    @classmethod
    def fit(cls, sample: Encoded, index: int, clean: bool) -> "OutOfRange | None":
        numbers = sample.numbers(index).astype(np.float64)
        every = np.sort(numbers[np.isfinite(numbers)])
        if len(every) < MIN_NUMBERS:
            return None
        start, end = _placeholders(-every[::-1]), len(every) - _placeholders(every)
        numbers = every[start:end]
        placeholders, counts = np.unique(np.r_[every[:start], every[end:]], return_counts=True)
        routine = placeholders[counts > max(2, TAILS[0] * len(every))]
        high, above = _edge_and_fence(numbers, clean)
        low, below = (-end for end in _edge_and_fence(-numbers[::-1], clean))
        if low == high:
            return None
        share = float(((every >= low) & (every <= high)).mean())
        # On the side where nearly all numbers are one value, the other side lends its width.
        width = REACH * (high - low)
        fences = (below if below < low else low - width, above if above > high else high + width)
        return cls((index,), (low, high), share, fences, routine)

    def find(self, rows: Encoded, in_sample: bool) -> np.ndarray:
        name, (below, above) = rows.features[self.indexes[0]].name, np.array(self.fences)
        stated = rows.chunk.stated_range(name)
        if stated and below <= stated[0] and stated[1] <= above:
            return np.empty(0, np.intp)
        found = rows.chunk.where(name, lambda numbers: (numbers < below) | (numbers > above))
        return found[~np.isin(as_numbers(rows.chunk.values_at(name, found)), self.routine)]

    def reasons(self, rows: Encoded, positions: np.ndarray) -> pa.Array:
        feature = rows.features[self.indexes[0]]
        usual = self._usual()

        def describe(value: str | None, code: int) -> str:
            side = "above" if float(value or 0) > self.fences[1] else "below"
            beyond = feature.bins and code > feature.missing
            where = f"{side} the range seen" if beyond else f"far {side} its range"
            return f"{statement(feature, value, code)}: {where}; {usual}"

        return for_each_value(rows, self.indexes[0], positions, describe)

    def describe(self, features: list[Feature]) -> str:
        feature = features[self.indexes[0]]
        return f"{feature.name} far outside its range ({self._usual()})"

    def _usual(self) -> str:
        return f"{share_text(self.share)} are {range_text(*self.usual)}"


def _placeholders(ascending: np.ndarray) -> int:
    """How many of the highest numbers are placeholders: up to three values, on 10% of rows."""
    bottom, end, count = ascending[len(ascending) // 10], len(ascending), 0
    for _ in range(3):
        end = int(np.searchsorted(ascending, ascending[end - 1]))
        if end < 0.9 * len(ascending):
            break
        if (
            0
            < ascending[end - 1] - bottom
            < (ascending[end] - ascending[end - 1]) / PLACEHOLDER_GAP
        ):
            count = len(ascending) - end
    return count


def _edge_and_fence(ascending: np.ndarray, clean: bool) -> tuple[float, float]:
    """The top of the usual range, and a fence above it that few of the numbers come near."""
    count = len(ascending)
    bottom = float(ascending[max(1, int(count * TAILS[0]))])
    median = float(ascending[count // 2])
    for tail in TAILS:
        edge = float(ascending[-1 - max(1, int(count * tail))])
        # The short side of a skewed column reaches less far.
        fence = edge + REACH * min(edge - bottom, 3 * (edge - median) or np.inf)
        near, beyond = count - np.searchsorted(ascending, [(edge + fence) / 2, fence], "right")
        if edge > bottom and near - (0 if clean else beyond) <= CROWDED * count:
            break
    return edge, fence
