"""Findings and shifts as patterns: rows with one cause, and a few examples of each."""

import datetime
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from avf.chunks import TableChunk
from avf.features import Encoded
from avf.model import Model, View
from avf.options import ROW, Options
from avf.reasons import shortened
from avf.results import Cause, Pattern, ShownRow
from avf.roles import user_columns
from avf.scoring import EXAMPLES, Found, Tally
from avf_pipeline.analysis.views import cells_of, rows_numbered
from avf_pipeline.history import Mute
from avf_pipeline.history.shifts import Shift


def finding_patterns(tally: Tally, options: Options) -> list[Pattern]:
    names = user_columns(tally.kept.schema)
    cells = dict(zip(tally.kept[ROW].to_pylist(), cells_of(tally.kept, options), strict=True))
    patterns = []
    for pattern, found in tally.patterns.items():
        examples = [_example(row, cells[row], found.columns, why) for row, why in found.examples]
        reason = _reason(found, [row.cells[names.index(found.columns[0])] for row in examples])
        patterns.append(Pattern(pattern, found.kind, found.columns, found.rows, reason, examples))
    return sorted(patterns, key=lambda pattern: (-pattern.rows, pattern.id))


def shift_pattern(shift: Shift, sample: pa.Table, encoded: Encoded, options: Options) -> Pattern:
    table = sample.take(np.flatnonzero(shift.holds(encoded))[:EXAMPLES])
    rows = zip(table[ROW].to_pylist(), cells_of(table, options), strict=True)
    examples = [_example(row, cells, shift.columns, shift.reason) for row, cells in rows]
    also = (
        f" (the same rows stand out in {shortened(', '.join(shift.columns[1:]))})"
        if shift.columns[1:]
        else ""
    )
    return Pattern(shift.id, "surge", shift.columns, shift.rows, shift.reason + also, examples)


def apply_mutes(patterns: list[Pattern], mutes: Sequence[Mute], date: datetime.date | None) -> None:
    """Expiry goes by the data's date, so a rerun gives the same result."""
    reasons = {mute.pattern: mute.reason for mute in mutes if date is None or date <= mute.expires}
    for pattern in patterns:
        # Which of its columns a shift is named after may differ from day to day.
        ids = [f"surge:{name}" for name in pattern.columns] if pattern.kind == "surge" else []
        pattern.muted = next((reasons[key] for key in [pattern.id, *ids] if key in reasons), None)


def members(view: View, shifts: list[Shift], own: bool) -> dict[str, np.ndarray]:
    """For each pattern, the positions of its rows in a chunk."""
    found = {shift.id: np.flatnonzero(shift.holds(view.whole)) for shift in shifts}
    for flags in view.findings(own):
        found[flags.pattern] = np.append(
            found.get(flags.pattern, flags.positions[:0]), flags.positions
        )
    return found


def tag_ranked(ranked: list[ShownRow], tally: Tally, model: Model, shifts: list[Shift]) -> None:
    table = rows_numbered(tally.kept, [row.row for row in ranked])
    own = tally.sample is None
    for pattern, positions in members(model.view(TableChunk(table)), shifts, own).items():
        for position in positions:
            ranked[position].patterns.append(pattern)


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
