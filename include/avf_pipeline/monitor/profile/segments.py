"""The segments that a profile measures apart: the rows with one value, or with a pair of values."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from avf.counting.roles import names_things
from avf.options import Options
from avf.table.codes import Levels
from avf_pipeline.monitor.profile.cells import Cells

Segment = tuple[tuple[str, str], ...]
"""Columns and their values, by the column's name. The whole day has none."""

LEAST_ROWS = 4
MOST_COLUMNS, MOST_PAIRS = 8, 6
MOST_VALUES = 150
LEAST_COVERED = 0.2
"""A column is left out if the values that are common enough hold less of the rows than this."""
MOST_NUMBERS = 24
"""A column of whole numbers with more values than this holds amounts, not groups."""
MOST_CELLS = 40_000
"""Segments times columns, so that a wide table gets fewer segments."""


@dataclass(frozen=True)
class Grouping:
    """One way to split the rows."""

    segments: list[Segment]
    codes: np.ndarray
    """Each row's index in `segments`, or -1 where its group is too small."""

    @property
    def column(self) -> str:
        """Of a grouping by one column."""
        return self.segments[0][0][0]

    def counts(self, mask: np.ndarray) -> np.ndarray:
        """How many of those rows each segment has."""
        return np.bincount(self.codes[mask] + 1, minlength=len(self.segments) + 1)[1:]

    def crossed(self, other: "Grouping") -> "Grouping":
        width = len(other.segments)
        both = (self.codes >= 0) & (other.codes >= 0)
        kept, codes = _largest(np.where(both, self.codes * width + other.codes, -1))
        pairs = [self.segments[key // width] + other.segments[key % width] for key in kept]
        return Grouping([tuple(sorted(pair)) for pair in pairs], codes)


def splits_rows(name: str, options: Options) -> bool:
    return name not in options.sensitive and name not in options.ignore


def by_one_column(columns: list[Cells]) -> list[Grouping]:
    """Text before numbers, and then the columns of fewest values."""
    found = []
    for cells in columns:
        if cells.kind == "number" and (
            cells.fractional.any() or len(np.unique(cells.numbers[:2000])) > 4 * MOST_VALUES
        ):
            continue
        if cells.kind in ("text", "number"):
            # Two spellings of a text may be one value.
            values = Levels.of(cells.levels.text)
            count = len(values.values)
            if cells.kind == "number" and count > MOST_NUMBERS and not names_things(cells.name):
                continue
            keys = np.where(cells.present, values.codes.astype(np.intp)[cells.levels.codes], -1)
            kept, codes = _largest(keys)
            if count > 1 and np.mean(codes >= 0) > LEAST_COVERED:
                texts = values.values.take(kept).to_pylist()
                grouping = Grouping([((cells.name, text),) for text in texts], codes)
                found.append(((cells.kind != "text", count, cells.name), grouping))
    return [grouping for _, grouping in sorted(found, key=lambda pair: pair[0])][:MOST_COLUMNS]


def groupings(columns: list[Cells], rows: int, width: int) -> Iterator[Grouping]:
    """The whole day, single columns and pairs, for as long as there is room."""
    yield Grouping([()], np.zeros(rows, np.intp))
    room, singles = MOST_CELLS // width, by_one_column(columns)
    pairs = sorted(combinations(range(len(singles)), 2), key=lambda pair: pair[::-1])[:MOST_PAIRS]
    for grouping in [*singles, *(singles[one].crossed(singles[other]) for one, other in pairs)]:
        if 0 < len(grouping.segments) <= room:
            room -= len(grouping.segments)
            yield grouping


def _largest(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The commonest keys, and each row's index among them. Negative keys are left out."""
    counts = np.bincount(keys + 1)[1:]
    kept = np.argsort(-counts, kind="stable")[:MOST_VALUES]
    kept = kept[counts[kept] >= LEAST_ROWS]
    if len(kept) == MOST_VALUES:  # Which of some tied values come first depends on the rows' order.
        kept = kept[counts[kept] > counts[kept[-1]]]
    index = np.full(len(counts) + 1, -1)
    index[kept + 1] = np.arange(len(kept))
    return kept, index[keys + 1]
