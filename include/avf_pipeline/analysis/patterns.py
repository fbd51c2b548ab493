"""Findings and shifts as patterns: rows with one cause, and a few examples of each."""

import datetime
from collections.abc import Iterator, Sequence

import numpy as np

from avf.checks import pattern_id
from avf.counting.reasons import shortened
from avf.counting.roles import user_columns
from avf.model.detector import View
from avf.options import ROW, Options
from avf.results import Cause, DayStats, Pattern, ShownRow
from avf.scoring.scores import EXAMPLES, Found, ScoreState
from avf.table.chunks import TableChunk
from avf_pipeline.analysis.baseline import Baseline
from avf_pipeline.analysis.views import cells_of, rows_numbered
from avf_pipeline.monitor.shifts import Shift, find_shifts
from avf_pipeline.monitor.verdict import Today
from avf_pipeline.settings.mutes import Mute


class Patterns:
    def __init__(self, state: ScoreState, against: Baseline, options: Options) -> None:
        self.state, self.against, self.options = state, against, options
        self.shifts: list[Shift] = []
        if against.past and state.sample:
            self.sample = against.model.view(TableChunk(state.sample))
            self.shifts = find_shifts(against.past, state.counts, self.sample.whole)
        self.patterns = [*map(self._of_shift, self.shifts), *self._of_findings()]

    def mute(self, mutes: Sequence[Mute], date: datetime.date | None) -> None:
        """Expiry goes by the data's date, so a rerun gives the same result."""
        reasons = {m.pattern: m.reason for m in mutes if date is None or date <= m.expires}
        for pattern in self.patterns:
            ids = [pattern.id]
            if pattern.kind == "surge":
                # Which of its columns a shift is named after may differ from day to day.
                ids = [pattern_id("surge", [name]) for name in pattern.columns]
            pattern.muted = next((reasons[key] for key in ids if key in reasons), None)

    def tag(self, ranked: list[ShownRow]) -> None:
        """Tell each row which patterns it is in."""
        table = rows_numbered(self.state.kept, [row.row for row in ranked])
        for pattern, positions in self._members(self.against.model.view(TableChunk(table))):
            for position in positions:
                ranked[position].patterns.append(pattern)

    def today(self, stats: DayStats) -> Today:
        """For a day that has a past."""
        low = self.sample.scores() < self.against.model.lower
        if muted := {pattern.id for pattern in self.patterns if pattern.muted}:
            for pattern, positions in self._members(self.sample):
                low[positions] &= pattern not in muted
        return Today(
            stats=stats,
            patterns=self.patterns,
            severe={pattern for pattern, found in self.state.patterns.items() if found.severe},
            shifted_before={shift.id: shift.past for shift in self.shifts},
            low_share=float(low.mean()),
            sampled=self.sample.count,
            schema_notice=self.against.notice,
        )

    def _members(self, view: View) -> Iterator[tuple[str, np.ndarray]]:
        for shift in self.shifts:
            yield shift.id, np.flatnonzero(shift.holds(view.whole))
        for flags in view.findings(in_sample=self.against.past is None):
            yield flags.pattern, flags.positions

    def _of_findings(self) -> list[Pattern]:
        names, patterns = user_columns(self.state.kept.schema), []
        numbers = sorted({row for f in self.state.patterns.values() for row, _ in f.examples})
        table = rows_numbered(self.state.kept, numbers)
        cells = dict(zip(numbers, cells_of(table, self.options), strict=True))
        for pattern, found in self.state.patterns.items():
            examples = [
                _example(row, cells[row], found.columns, why) for row, why in found.examples
            ]
            reason = _reason(found, [row.cells[names.index(found.columns[0])] for row in examples])
            patterns.append(
                Pattern(pattern, found.kind, found.columns, found.rows, reason, examples)
            )
        return sorted(patterns, key=lambda pattern: (-pattern.rows, pattern.id))

    def _of_shift(self, shift: Shift) -> Pattern:
        rows = self.sample.whole
        table = rows.chunk.take(np.flatnonzero(shift.holds(rows))[:EXAMPLES])
        numbered = zip(table[ROW].to_pylist(), cells_of(table, self.options), strict=True)
        examples = [_example(row, cells, shift.columns, shift.reason) for row, cells in numbered]
        reason = shift.reason
        if others := shift.columns[1:]:
            reason += f" (the same rows stand out in {shortened(', '.join(others))})"
        return Pattern(shift.id, "surge", shift.columns, shift.rows, reason, examples)


def _example(row: int, cells: list[str | None], columns: list[str], reason: str) -> ShownRow:
    return ShownRow(row, cells, reason, [Cause(columns, reason, 0, 0)])


def _reason(found: Found, values: list[str | None]) -> str:
    if found.kind == "missing":
        return found.description
    if found.rows == 1:
        return found.examples[0][1]
    if found.kind == "broken_pair":
        return f"{found.description}, as in {found.examples[0][1].partition(': ')[0]}"
    shown = ", ".join(dict.fromkeys(shortened(value or "") for value in values))
    return f"{found.description}, such as {shown}"
