"""Findings as patterns: rows with one cause, and a few examples of each."""

import datetime as dt
from collections import defaultdict

import numpy as np
import pyarrow.compute as pc

from avf.checks import pattern_id
from avf.counting.reasons import shortened
from avf.counting.roles import user_columns
from avf.model.detector import Model
from avf.options import ROW, Options
from avf.results import Alarm, Pattern
from avf.scoring.scores import Found, ScoreState
from avf_pipeline.analysis.files import read_parts
from avf_pipeline.analysis.past import Past
from avf_pipeline.analysis.views import cells_of, example_row, rows_numbered
from avf_pipeline.monitor.verdict import FINDINGS_OF_KIND, Silenced


def patterns_of(
    state: ScoreState, model: Model, options: Options, silenced: Silenced
) -> list[Pattern]:
    """Largest first, and muted ones last."""
    names, patterns = user_columns(state.kept.schema), []
    numbers = sorted({row for found in state.patterns.values() for row, _ in found.examples})
    cells = dict(zip(numbers, cells_of(rows_numbered(state.kept, numbers), options), strict=True))
    for name, found in state.patterns.items():
        examples = [example_row(row, cells[row], found.columns, why) for row, why in found.examples]
        values = [row.cells[names.index(found.columns[0])] or "" for row in examples]
        pattern = Pattern(
            name, found.kind, found.columns, found.rows, _reason(found, values, model), examples
        )
        if found.kind == "rare_value" and found.rows == len(examples):
            pattern.mute_ids = [f"{name}={value}" for value in dict.fromkeys(values)]
        narrow = [silenced.reason(each) for each in pattern.mute_ids]
        pattern.muted = silenced.reason(name) or (narrow[0] if narrow and all(narrow) else None)
        patterns.append(pattern)
    return sorted(patterns, key=lambda pattern: (bool(pattern.muted), -pattern.rows, pattern.id))


def mark_new(patterns: list[Pattern], past: Past, date: dt.date) -> None:
    for pattern in patterns:
        had = past.pattern_rows[pattern.id] > 0
        pattern.new = not had.any()
        pattern.first_seen = str(date if pattern.new else past.dates[int(had.argmax())])


def not_in_alarms(patterns: list[Pattern], alarms: list[Alarm]) -> list[Pattern]:
    """Without those that only say again, row by row, what an alarm says."""
    said = {alarm.id: alarm.rows or 0 for alarm in alarms}
    for alarm in alarms:
        for name in alarm.columns:
            said[f"{FINDINGS_OF_KIND.get(alarm.kind)}:{name}"] = alarm.rows or 0
    return [pattern for pattern in patterns if said.get(pattern.id, 0) < 0.9 * pattern.rows]


def flagged_rows(state: ScoreState) -> dict[str, np.ndarray]:
    """The numbers of each pattern's rows, ascending."""
    ids = {
        (f.kind, ", ".join(f.columns)): pattern_id(f.kind, f.columns)
        for f in state.patterns.values()
    }
    found = defaultdict(list)
    for table in read_parts(state.finding_files, [ROW, "kind", "columns"]):
        pairs = pc.dictionary_encode(
            pc.binary_join_element_wise(table["kind"], table["columns"], ":").combine_chunks()
        )
        for code, pair in enumerate(pairs.dictionary.to_pylist()):
            kind, _, columns = pair.partition(":")
            found[ids[kind, columns]].append(
                table[ROW].to_numpy()[pairs.indices.to_numpy() == code]
            )
    return {name: np.concatenate(parts) for name, parts in found.items()}


def _reason(found: Found, values: list[str], model: Model) -> str:
    if found.rows == 1 and found.kind != "missing":
        return found.examples[0][1]
    # The description is that of the first row's segment, and the pattern has other segments' too.
    names = (detector.among for detector in model.segments.values())
    description = found.description.removeprefix(
        next(filter(found.description.startswith, names), "")
    )
    if found.kind == "missing":
        return description
    if len(found.columns) > 1:
        return f"{description}, as in {found.examples[0][1].partition(': ')[0]}"
    return f"{description}, such as {', '.join(dict.fromkeys(map(shortened, values)))}"
