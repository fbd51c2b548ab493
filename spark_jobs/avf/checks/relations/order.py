"""An end before its start, or a minimum above its maximum."""

from dataclasses import dataclass
from itertools import permutations
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avf.checks import OnColumns, share_of_sample
from avf.checks.relations.quantities import DAY, Quantity, seconds
from avf.counting.features import Encoded, Feature
from avf.results import PatternKind
from avf.table.bins import LARGEST
from avf.table.chunks import Chunk
from avf.table.values import as_text

MOST_ORDERS = 12
"""Of times, and of numbers."""
SEEN = 0.002
RARE = 0.015
"""Times may be out of order this often, in a clean baseline or not, and numbers at most so."""
FAULTY = 0.05
"""Up to this share of times may be out of order, if they are not the far end of a smooth spread."""
OVERLAP = {True: 0.02, False: 0.03}
"""Times, or numbers, from two different rows are out of order at least this often."""
SHARP = 20
"""Just inside a true limit there are this many times the rows just outside it."""
MIN_NUMBERS = 100
MIN_DIFFERENCES = 10


@dataclass(frozen=True)
class OutOfOrder(OnColumns):
    kind: ClassVar[PatternKind] = "broken_relation"
    names: tuple[str, str]
    """The earlier or lower column first."""
    times: bool
    slack: float
    """A date stands for any time of its day."""
    zero_is_unknown: bool
    """In the second column, as the baseline shows."""
    usually: str

    def find(self, rows: Encoded, in_sample: bool) -> np.ndarray:
        low, high = (_read(rows.chunk, name, self.times) for name in self.names)
        found = np.flatnonzero(high + self.slack < low)
        return found[high[found] != 0] if self.zero_is_unknown else found

    def reasons(self, rows: Encoded, positions: np.ndarray) -> pa.Array:
        low, high = (as_text(rows.chunk.values_at(name, positions)) for name in self.names)
        usual = f"; {self.usually} of rows have them in order"
        middle = f" is {self._side} {self.names[0]} = "
        return pc.binary_join_element_wise(f"{self.names[1]} = ", high, middle, low, usual, "")

    def describe(self, features: list[Feature]) -> str:
        return f"{self.names[1]} is {self._side} {self.names[0]}"

    @property
    def _side(self) -> str:
        return "before" if self.times else "below"


def fit_orders(sample: Chunk, names: list[str], times: bool, clean: bool) -> list[OutOfOrder]:
    """From shuffled rows of times, or of numbers. The columns that overlap most come first."""
    values = np.array([_read(sample, name, times) for name in names]).reshape(-1, sample.count)
    few = values[:, :: sample.count // 256 + 1]
    below = (few[:, None] < few).sum(axis=2)
    mixed = (few[:, None] < few[:, ::-1]).sum(axis=2)
    found: list[tuple[float, OutOfOrder]] = []
    for low, high in permutations(range(len(names)), 2):
        if times or (mixed[high, low] and below[high, low] <= FAULTY * below[low, high]):
            pair = names[low], names[high]
            found += _tested(pair, values[low], values[high], times, clean)
    return [check for _, check in sorted(found, key=lambda pair: -pair[0])[:MOST_ORDERS]]


def _tested(
    names: tuple[str, str], low: np.ndarray, high: np.ndarray, times: bool, clean: bool
) -> list[tuple[float, OutOfOrder]]:
    """The check and how far the columns overlap, if the rows bear it out."""
    slack = DAY - 1 if times and _are_dates(high) and not _are_dates(low) else 0
    odd = high[high < low]
    zeros = bool(clean and len(odd) > 2 and np.count_nonzero(odd) < len(odd) / 2)
    filled = (np.abs(low) < LARGEST) & (np.abs(high) < LARGEST) & ~((high == 0) & zeros)
    low, high = low[filled], high[filled] + slack
    # The rows come shuffled, so reversing them pairs each with another.
    overlap = np.count_nonzero(high < low[::-1]) / max(1, len(low))
    if overlap < OVERLAP[times] or not _is_limit(high - low, times, clean, overlap):
        return []
    if not (times or _are_scattered(low, high)):
        return []
    usually = share_of_sample(float((high >= low).mean()), len(low))
    return [(overlap, OutOfOrder(names, times, slack, zeros, usually))]


def _is_limit(gaps: np.ndarray, times: bool, clean: bool, overlap: float) -> bool:
    """Whether the gaps keep from going below zero by rule, and not just as a rule."""
    inside, outside = gaps[gaps > 0], -gaps[gaps < 0]
    share = len(outside) / max(1, len(inside) + len(outside))
    if len(inside) < (MIN_DIFFERENCES if times else MIN_NUMBERS):
        return False
    if times and share <= (SEEN if clean else RARE):
        return True
    if share > (FAULTY if times and not clean else RARE):
        return False
    if not times and len(np.unique(inside)) < MIN_DIFFERENCES:
        return False
    if not len(outside):
        # Numbers that never come near each other may just differ in size.
        return bool(overlap > 0.3 or (gaps < np.median(inside) / 10).mean() >= 0.03)
    if not times and overlap < 0.25 and len(outside) < MIN_DIFFERENCES:
        return False
    reach = np.median(outside)
    # Clock times that pass midnight fall far outside, and are in order all the same.
    wraps = len(outside) > 2 and reach > 2 * np.quantile(inside, 0.9)
    near = np.count_nonzero(inside <= reach)
    return bool(not wraps and near >= SHARP * np.count_nonzero(outside <= reach))


def _are_scattered(low: np.ndarray, high: np.ndarray) -> bool:
    """Faults strike anywhere, while a mere tendency gives way among the largest or the smallest."""
    middle, odd = low + high, high < low
    if not odd.any():
        return True
    every, faults = np.sort(middle), np.sort(middle[odd])
    # The Kolmogorov-Smirnov distance, against its 5% point.
    apart = [
        np.searchsorted(every, faults, side) / len(every)
        - np.searchsorted(faults, faults, side) / len(faults)
        for side in ("left", "right")
    ]
    return bool(np.abs(apart).max() <= 0.05 + 1.36 / np.sqrt(len(faults)))


def _are_dates(moments: np.ndarray) -> bool:
    return not (moments % DAY > 0).any()


def _read(chunk: Chunk, name: str, times: bool) -> np.ndarray:
    return seconds(chunk, name) if times else Quantity(name).read(chunk)
