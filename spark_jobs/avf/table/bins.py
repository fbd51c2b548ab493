"""Equal-width bins, and histograms that can be summed across days."""

import math
from dataclasses import dataclass

import numpy as np

from avf.serial import stored
from avf.table.values import number_text, range_text

GRID_CELLS = 1024
LARGEST = 1e300
"""Numbers beyond this count as infinite, so that no range overflows."""
NUDGE = 1 + 2.0**-50
"""Keeps rounding from putting a number that lies on an edge in the bin below it."""
BLOCK = 1 << 17
"""Rows worked on at once, so that temporaries stay in the processor's cache."""


@stored("bins")
@dataclass(frozen=True)
class Bins:
    """`count` bins over `span` from `start`. Three codes follow them: missing, below and above.

    `low` and `high` are the extremes seen. A number outside them never shares the edge bin.
    """

    start: float
    span: float
    count: int
    low: float
    high: float

    @classmethod
    def between(cls, low: float, high: float, count: int) -> "Bins":
        return cls(low, max(high - low, 1 / LARGEST) if high > low else 1.0, count, low, high)

    @classmethod
    def grid(cls, low: float, high: float) -> "Bins":
        """Cells a power of two wide, counted from zero: any two such grids nest."""
        finest = max((high - low) / GRID_CELLS, abs(low) * 2.0**-40, 2.0**-500)
        width = 2.0 ** math.ceil(math.log2(finest))
        first = math.floor(low / width)
        count = math.floor(high / width) - first + 1
        return cls(first * width, count * width, count, low, high)

    @property
    def size(self) -> int:
        return self.count + 3

    @property
    def width(self) -> float:
        return self.span / self.count

    def encode(self, numbers: np.ndarray) -> np.ndarray:
        codes = np.empty(len(numbers), np.min_scalar_type(self.size))
        scaled = np.empty(min(len(numbers), BLOCK))
        for at in range(0, len(numbers), BLOCK):
            block = numbers[at : at + BLOCK]
            self._encode_block(block, scaled[: len(block)], codes[at : at + BLOCK])
        return codes

    def _encode_block(self, numbers: np.ndarray, scaled: np.ndarray, codes: np.ndarray) -> None:
        with np.errstate(invalid="ignore", over="ignore"):
            np.subtract(numbers, self.start, out=scaled, dtype=np.float64)
            scaled *= self.count / self.span * NUDGE
            np.copyto(codes, scaled, casting="unsafe")
        codes -= (codes == self.count).view(np.uint8)
        if not (float(numbers.min()) >= self.low and float(numbers.max()) <= self.high):
            codes[np.isnan(numbers)] = self.count
            codes[numbers < np.float64(self.low)] = self.count + 1
            codes[numbers > np.float64(self.high)] = self.count + 2

    def label(self, code: int) -> str:
        if code > self.count:
            below = code == self.count + 1
            return f"below {number_text(self.low)}" if below else f"above {number_text(self.high)}"
        decimals = 2 - math.floor(math.log10(self.width))
        edges = (round(self.start + self.width * edge, decimals) for edge in (code, code + 1))
        return range_text(*(min(max(edge, self.low), self.high) for edge in edges))


@stored("histogram")
@dataclass(frozen=True)
class Histogram:
    bins: Bins
    counts: np.ndarray
    """For each code of the bins."""

    def points(self) -> np.ndarray:
        """For each code, a number that gets it."""
        bins = self.bins
        middles = bins.start + (np.arange(bins.count) + 0.5) * bins.width
        return np.append(middles.clip(bins.low, bins.high), [np.nan, -np.inf, np.inf])

    def counts_in(self, bins: Bins) -> np.ndarray:
        """Exact where each cell of this histogram lies within one of those bins."""
        if bins == self.bins:
            return self.counts
        return add_up(bins.encode(self.points()), self.counts, bins.size)

    def coarsened(self, count: int) -> "Histogram":
        """At most `count` bins, each a whole number of cells."""
        fine = self.bins
        cells = math.ceil(fine.count / count)
        if cells == 1:
            return self
        count = math.ceil(fine.count / cells)
        bins = Bins(fine.start, count * cells * fine.width, count, fine.low, fine.high)
        return Histogram(bins, self.counts_in(bins))


def merge_histograms(parts: list[Histogram]) -> Histogram:
    """The parts have the same bins, or are all grids."""
    bins = parts[0].bins
    if any(part.bins != bins for part in parts):
        filled = [part.bins for part in parts if part.counts[: part.bins.count].any()] or [bins]
        bins = Bins.grid(min(b.low for b in filled), max(b.high for b in filled))
    return Histogram(bins, np.sum([part.counts_in(bins) for part in parts], axis=0))


def add_up(codes: np.ndarray, counts: np.ndarray, size: int) -> np.ndarray:
    """For each code below `size`, the sum of its counts."""
    return np.bincount(codes, counts, size).astype(np.int64)
