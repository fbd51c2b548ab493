"""A number far outside its column's usual range."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa

from avf.checks import OnFeatures
from avf.counting.features import DayCounts, Encoded, Feature
from avf.counting.reasons import for_each_value, statement
from avf.results import PatternKind
from avf.table.values import as_numbers, number_text, share_text

TAILS = (0.02, 0.005, 0.001, 0.0002)
"""Shares of the rows left outside the usual range. A long-tailed column takes a later one."""
REACH = 3
"""How many times the usual range's width a number must lie beyond it."""
CROWDED = 0.0005
MIN_NUMBERS = 20


@dataclass(frozen=True)
class OutOfRange(OnFeatures):
    kind: ClassVar[PatternKind] = "out_of_range"
    indexes: tuple[int]
    usual: tuple[float, float]
    share: float
    """Of the baseline's numbers, in the usual range."""
    fences: tuple[float, float]
    seen: tuple[float, float]

    @classmethod
    def fit(cls, sample: Encoded, index: int, clean: bool) -> "OutOfRange | None":
        numbers = sample.numbers(index).astype(np.float64)
        numbers = np.sort(numbers[np.isfinite(numbers)])
        if len(numbers) < MIN_NUMBERS:
            return None
        high, above = _edge_and_fence(numbers, clean)
        low, below = (-end for end in _edge_and_fence(-numbers[::-1], clean))
        if low == high:
            return None
        share = float(((numbers >= low) & (numbers <= high)).mean())
        # On the side where nearly all numbers are one value, the other side lends its width.
        width = REACH * (high - low)
        fences = (below if below < low else low - width, above if above > high else high + width)
        bins = sample.features[index].bins
        seen = (bins.low, bins.high) if bins else (float(numbers[0]), float(numbers[-1]))
        return cls((index,), (low, high), share, fences, seen)

    def find(self, rows: Encoded, in_sample: bool) -> np.ndarray:
        name, (below, above) = rows.features[self.indexes[0]].name, np.array(self.fences)
        stated = rows.chunk.stated_range(name)
        if stated and below <= stated[0] and stated[1] <= above:
            return np.empty(0, np.intp)
        return rows.chunk.where(name, lambda numbers: (numbers < below) | (numbers > above))

    def reasons(self, rows: Encoded, positions: np.ndarray) -> pa.Array:
        feature = rows.features[self.indexes[0]]
        usual = self._usual(feature)

        def describe(value: str | None, code: int) -> str:
            side = "above" if float(value or 0) > self.fences[1] else "below"
            beyond = feature.bins and code > feature.missing
            where = f"{side} the range seen" if beyond else f"far {side} its range"
            return f"{statement(feature, value, code)}: {where}; {usual}"

        return for_each_value(rows, self.indexes[0], positions, describe)

    def is_severe(self, rows: Encoded, positions: np.ndarray) -> bool:
        """Beyond all the baseline's numbers by more than their whole range."""
        numbers = as_numbers(rows.chunk.values_at(rows.features[self.indexes[0]].name, positions))
        low, high = self.seen
        return bool(float(numbers.min()) < 2 * low - high or float(numbers.max()) > 2 * high - low)

    def describe(self, features: list[Feature]) -> str:
        feature = features[self.indexes[0]]
        return f"{feature.name} far outside its range ({self._usual(feature)})"

    def past_rows(self, day: DayCounts) -> int:
        column = day.column(*self.indexes)
        if not column.histogram:
            return 0
        (below, above), bins = self.fences, column.histogram.bins
        starts = bins.start + np.arange(bins.count) * bins.width
        counts = column.histogram.counts[: bins.count]
        certain = int(counts[(starts > above) | (starts + bins.width < below)].sum())
        return max(certain, int(counts.any() and (bins.low < below or bins.high > above)))

    def _usual(self, feature: Feature) -> str:
        ends = " to ".join(map(number_text, self.usual))
        return f"{share_text(self.share)} are {ends}"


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
