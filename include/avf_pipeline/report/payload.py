"""The rows and columns that the page's script shows, as JSON cut to fit a number of bytes."""

import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from avf.results import Analysis, Cause, ShownRow
from avf_pipeline.outcome import InputFile, Outcome
from avf_pipeline.report.wording import plain

TEXT_LENGTHS = (400, 160, 60, 20, 8)
MIN_CELL_LENGTH = 40
MAX_CAUSES = 6
MAX_EXAMPLES = 5


def payload(outcome: Outcome, analysis: Analysis, room: int) -> str:
    """Reasons get room first, then the distributions and cells of the columns that matter most."""
    rows = _shown_rows(analysis)
    for length in TEXT_LENGTHS:
        core = _json(_core(outcome, analysis, rows, length))
        if _size(core) <= room // 2:
            break
    room -= _size(core)

    order = _by_importance(outcome, analysis, rows)
    shifted = sorted(order, key=lambda at: -analysis.columns[at].shift)
    charted = dict.fromkeys([*shifted[:12], *order])
    levels = _fitting((_levels(analysis, at) for at in charted), room // 3)
    room -= sum(map(_size, levels))

    fair_share = min(room // max(len(rows) * len(order), 1), TEXT_LENGTHS[0])
    for length in dict.fromkeys([max(fair_share, MIN_CELL_LENGTH), MIN_CELL_LENGTH]):
        cells = _fitting((_cells(rows, at, length) for at in order), room)
        if len(cells) == len(order):
            break
    lists = f'"levels":[{",".join(levels)}],"cells":[{",".join(cells)}]'
    return f'{core[:-1]},{lists},"cellLength":{length}}}'


def _shown_rows(analysis: Analysis) -> list[ShownRow]:
    rows = {row.row: row for row in analysis.ranked}
    for pattern in analysis.patterns:
        for example in pattern.examples[:MAX_EXAMPLES]:
            rows.setdefault(example.row, example)
    return list(rows.values())


def _core(outcome: Outcome, analysis: Analysis, rows: list[ShownRow], length: int) -> dict:
    columns = {column.name: at for at, column in enumerate(analysis.columns)}
    patterns = {pattern.id: at for at, pattern in enumerate(analysis.patterns)}
    held_by = {row.row: {patterns[id] for id in row.patterns if id in patterns} for row in rows}
    for at, pattern in enumerate(analysis.patterns):
        for example in pattern.examples[:MAX_EXAMPLES]:
            held_by[example.row].add(at)
    inputs = sorted(outcome.inputs, key=lambda file: (file.first_row, file.rows))
    causes: dict[tuple, int] = {}
    files: dict[str, int] = {}

    def cause_number(cause: Cause) -> int:
        involved = tuple(columns[name] for name in cause.columns if name in columns)
        level = tuple(plain(label, 60) for label in cause.levels)
        entry = (involved, plain(cause.text, length), level, cause.count, cause.of)
        return causes.setdefault(entry, len(causes))

    def source(row: int) -> tuple[int, int] | None:
        file = _file_of(row, inputs)
        if file is None:
            return None
        name = file.name if len(file.name) <= length else "…" + file.name[-length:]
        return files.setdefault(plain(name, 2 * length), len(files)), row - file.first_row + 1

    shown = [
        {
            "row": row.row,
            "rank": row.rank,
            "score": row.score,
            "common": row.tail == "high",
            "reason": "" if row.causes else plain(row.reason, length),
            "causes": [cause_number(cause) for cause in row.causes[:MAX_CAUSES]],
            "patterns": sorted(held_by[row.row])[: MAX_CAUSES * 4],
            "source": source(row.row),
        }
        for row in rows
    ]
    return {
        "rows": shown,
        "causes": list(causes),
        "files": list(files),
        "columns": [
            [plain(view.name, length), view.role, plain(view.treatment, length), view.shift]
            for view in analysis.columns
        ],
    }


def _file_of(row: int, inputs: list[InputFile]) -> InputFile | None:
    at = bisect_right(inputs, row, key=lambda file: file.first_row)
    return inputs[at - 1] if at else None


def _by_importance(outcome: Outcome, analysis: Analysis, rows: list[ShownRow]) -> list[int]:
    """Identifiers and the label, then the columns that drive the top scores, then the rest."""
    naming = {*(outcome.settings.get("id") or ()), outcome.settings.get("label")}
    cited: defaultdict[str, float] = defaultdict(float)
    for place, row in enumerate(rows, 1):
        for name in {name for cause in row.causes for name in cause.columns}:
            cited[name] += 1 / place
    names = [column.name for column in analysis.columns]
    return sorted(range(len(names)), key=lambda at: (names[at] not in naming, -cited[names[at]]))


def _levels(analysis: Analysis, at: int) -> tuple:
    levels = analysis.columns[at].levels
    return at, [(plain(level.label, 60), level.usual, level.today) for level in levels]


def _cells(rows: list[ShownRow], at: int, length: int) -> tuple:
    cells = (row.cells[at] for row in rows)
    return at, [cell[:length] + "…" if cell and len(cell) > length else cell for cell in cells]


def _fitting(entries: Iterable[tuple], room: int) -> list[str]:
    """The first entries as JSON, as many as fit."""
    kept = []
    for text in map(_json, entries):
        room -= _size(text) + 1
        if room < 0:
            break
        kept.append(text)
    return kept


def _json(value: Any) -> str:
    # With no "<" left, no value can close the script element or open a comment in it.
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def _size(text: str) -> int:
    return len(text.encode())
