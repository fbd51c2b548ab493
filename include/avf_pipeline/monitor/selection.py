"""The rows that an alarm is about, as a test that any chunk can be put to."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from avf.table.chunks import Chunk
from avf.table.rows import Rows
from avf_pipeline.monitor.profile.cells import Cells, Clock
from avf_pipeline.monitor.profile.segments import Grouping, Segment
from avf_pipeline.monitor.profile.sketches import row_hashes

MOST_HASHED_ROWS = 20_000_000
"""In a larger day, duplicates are counted from the sketch and their rows are not listed."""
LEAST_LOCATED = 7
"""A segment is named if chance would have put this many of the rows outside it."""


@dataclass(frozen=True)
class Selection:
    column: str | None = None
    test: str | None = None
    """An attribute of `Cells`. Without one, every row of the segment is selected."""
    argument: Any = None
    segment: Segment = ()
    row_numbers: np.ndarray | None = None
    """Ascending. They take the place of a test."""
    hour: tuple[str, int] | None = None
    """A column of times and an hour of the clock, which narrow the segment."""

    def population(self, chunk: Chunk, clock: Clock) -> np.ndarray:
        inside = np.ones(chunk.count, bool)
        for name, value in self.segment:
            inside &= Cells(chunk, name, clock).has_value(value)
        if self.hour:
            inside &= Cells(chunk, self.hour[0], clock).numbers % 24 // 1 == self.hour[1]
        return inside

    def mask(self, chunk: Chunk, clock: Clock) -> np.ndarray:
        if self.row_numbers is not None:
            return self.population(chunk, clock) & np.isin(chunk.row_numbers(), self.row_numbers)
        if self.column is None or self.test is None:
            return self.population(chunk, clock)
        test = getattr(Cells(chunk, self.column, clock), self.test)
        return self.population(chunk, clock) & (
            test if self.argument is None else test(self.argument)
        )

    def positions(self, chunk: Chunk, clock: Clock) -> np.ndarray:
        if self.row_numbers is None:
            return np.flatnonzero(self.mask(chunk, clock))
        numbers = chunk.row_numbers()
        first, last = np.searchsorted(self.row_numbers, [numbers[0], numbers[-1] + 1])
        at = np.searchsorted(numbers, self.row_numbers[first:last])
        return at[numbers[at] == self.row_numbers[first:last]]

    def narrowed(
        self, sample: Chunk, clock: Clock, groupings: list[Grouping], usual: float
    ) -> "Selection":
        """With further values that nearly all of its excess rows share, beyond chance."""
        inside, hit = self.population(sample, clock), self.mask(sample, clock)
        rows, best = int(inside.sum()), None
        excess, least = hit.sum() - usual * rows, rows
        for grouping in groupings if len(self.segment) < 2 else []:
            sizes = grouping.counts(inside)
            held = grouping.counts(hit) - usual * sizes
            at = int(held.argmax())
            by_chance_outside = excess * (1 - sizes[at] / rows)
            is_shared = by_chance_outside >= max(LEAST_LOCATED, 10 * (excess - held[at]))
            if is_shared and sizes[at] < least and grouping.column != self.column:
                best, least = grouping.segments[at], sizes[at]
        if best is None:
            return self
        narrower = replace(self, segment=tuple(sorted(self.segment + best)))
        return narrower.narrowed(sample, clock, groupings, usual)


def repeated_rows(rows: Rows, names: list[str]) -> Selection | None:
    """The rows that an earlier one equals in those columns. A missing id repeats nothing."""
    if rows.count > MOST_HASHED_ROWS:
        return None
    hashes, numbers = rows.fold(partial(_hashes, names), _joined, "Finding duplicates")
    return Selection(row_numbers=np.delete(numbers, np.unique(hashes, return_index=True)[1]))


def _hashes(names: list[str], chunk: Chunk) -> tuple[np.ndarray, np.ndarray]:
    kept = Cells(chunk, names[0], Clock()).present if len(names) == 1 else slice(None)
    return row_hashes(chunk, names)[kept], chunk.row_numbers()[kept]


def _joined(parts: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    hashes, numbers = zip(*parts, strict=True)
    return np.concatenate(hashes), np.concatenate(numbers)
