"""The data that the page's script shows, as JSON cut to fit a number of bytes."""

import hashlib
import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from avf.results import Alarm, Analysis, Cause, Level, Pattern, ShownRow
from avf.table.values import NUMBER
from avf_pipeline.outcome import InputFile, Outcome
from avf_pipeline.report import links, wording
from avf_pipeline.report.wording import abridged, plain
from avf_pipeline.spreadsheet import FORMULA

TEXT_LENGTHS = (400, 160, 60, 20, 8)
MAX_CELL_LENGTH = 1000
"""No more than the analysis keeps, so that the page can tell a cell that was cut there."""
MIN_CELL_LENGTH = 40
MAX_CAUSES = 6
MAX_EXAMPLES = 5
MAX_MUTE_IDS = 20
MUTE_DAYS = 30

Group = Alarm | Pattern


def payload(outcome: Outcome, analysis: Analysis, room: int) -> str:
    """Reasons get room first, then the distributions and cells of the columns that matter most."""
    groups: list[Group] = [*wording.shown_alarms(outcome), *analysis.patterns]
    rows = _shown_rows(analysis, groups)
    for length in TEXT_LENGTHS:
        core = _json(_core(outcome, analysis, groups, rows, length))
        if _size(core) <= room // 2:
            break
    room -= _size(core)

    order = _by_importance(outcome, analysis, rows)
    shifted = sorted(order, key=lambda at: -analysis.columns[at].shift)
    charted = dict.fromkeys([*shifted[:12], *order])
    levels = _fitting(((at, _levels(analysis.columns[at].levels)) for at in charted), room // 3)
    room -= sum(map(_size, levels))

    fair_share = max(room // max(len(rows) * len(order), 1), MIN_CELL_LENGTH)
    for length in (MAX_CELL_LENGTH, min(fair_share, MAX_CELL_LENGTH), MIN_CELL_LENGTH):
        cells = _fitting((_cells(rows, at, length) for at in order), room)
        if len(cells) == len(order):
            break
    lists = f'"levels":[{",".join(levels)}],"cells":[{",".join(cells)}]'
    return f'{core[:-1]},{lists},"cellLength":{length}}}'


def _shown_rows(analysis: Analysis, groups: list[Group]) -> list[ShownRow]:
    rows = {row.row: row for row in analysis.ranked}
    for group in groups:
        for example in (*group.examples[:MAX_EXAMPLES], *_usual_examples(group)):
            rows.setdefault(example.row, example)
    return list(rows.values())


def _usual_examples(group: Group) -> list[ShownRow]:
    return group.usual_examples[:MAX_EXAMPLES] if isinstance(group, Alarm) else []


def _core(
    outcome: Outcome, analysis: Analysis, groups: list[Group], rows: list[ShownRow], length: int
) -> dict:
    columns = {column.name: at for at, column in enumerate(analysis.columns)}
    held_by = _groups_by_row(groups, rows)
    inputs = sorted(outcome.inputs, key=lambda file: (file.first_row, file.rows))
    has_baseline = wording.has_baseline(analysis)
    causes: dict[tuple, int] = {}
    files: dict[str, int] = {}
    segment_levels: dict[tuple, int] = {}

    def cause_number(cause: Cause) -> int:
        # A cause names its columns' levels by number, as many causes share one segment's.
        own = cause.distributions if length > MIN_CELL_LENGTH else {}
        involved = tuple(
            (
                columns[name],
                abridged(cause.levels[at]) if at < len(cause.levels) else None,
                _number(segment_levels, _levels(own[name])) if name in own else None,
            )
            for at, name in enumerate(cause.columns)
            if name in columns
        )
        text = plain(wording.cause_text(cause, analysis.rows, has_baseline), length)
        segment = plain(cause.segment, length)
        return _number(causes, (involved, text, segment, cause.count, cause.of))

    def source(row: int) -> tuple[int, int] | None:
        file = _file_of(row, inputs)
        if file is None:
            return None
        name = file.name if len(file.name) <= length else "…" + file.name[-length:]
        return _number(files, plain(name, 2 * length)), row - file.first_row + 1

    shown = [
        {
            "row": row.row,
            "digest": hashlib.sha256(repr(row.cells).encode()).hexdigest()[:8],
            "rank": row.rank,
            "score": row.score,
            "common": row.tail == "high",
            "reason": "" if row.causes else plain(row.reason, length),
            "causes": [cause_number(cause) for cause in row.causes[:MAX_CAUSES]],
            "groups": sorted(held_by[row.row])[: MAX_CAUSES * 4],
            "source": source(row.row),
        }
        for row in rows
    ]
    return {
        "rows": shown,
        "dayRows": analysis.rows,
        "groups": [_group(group, columns, length) for group in groups],
        "causes": list(causes),
        "segmentLevels": list(segment_levels),
        "files": list(files),
        "columns": [
            [view.name[:length], view.role, plain(view.treatment, length), view.shift]
            for view in analysis.columns
        ],
        "ids": [columns[name] for name in _naming_columns(outcome) if name in columns],
        "hasBaseline": has_baseline,
        "segmented": bool(outcome.settings.get("segment_by")),
        "csv": {"name": _download_name(outcome), "formula": FORMULA.pattern, "number": NUMBER},
        "answering": _answering(outcome),
    }


def _group(group: Group, columns: dict[str, int], length: int) -> dict:
    names = [*group.columns, *group.segment] if isinstance(group, Alarm) else []
    mute_ids = group.mute_ids if isinstance(group, Pattern) else []
    return {
        "kind": "alarm" if isinstance(group, Alarm) else "pattern",
        "id": group.id,
        "muteIds": mute_ids[: min(MAX_MUTE_IDS, length // 8)],
        "size": group.rows or 0,
        "columns": [columns[name] for name in dict.fromkeys(names) if name in columns],
        "examples": [row.row for row in group.examples[:MAX_EXAMPLES]],
        "usual": [row.row for row in _usual_examples(group)],
    }


def _groups_by_row(groups: list[Group], rows: list[ShownRow]) -> dict[int, set[int]]:
    by_id = defaultdict(list)
    for at, group in enumerate(groups):
        by_id[group.id].append(at)
    held_by = {row.row: {at for id in row.patterns for at in by_id[id]} for row in rows}
    for at, group in enumerate(groups):
        for example in group.examples[:MAX_EXAMPLES]:
            held_by[example.row].add(at)
    return held_by


def _answering(outcome: Outcome) -> dict | None:
    """What the commands need to name this report."""
    file, report = links.dataset_file(outcome), outcome.files.get("report")
    if not (file and outcome.date):
        return None
    return {
        "file": file,
        "date": outcome.date,
        "edition": report and links.edition(report),
        "until": links.neighbour(outcome.date, MUTE_DAYS),
    }


def _download_name(outcome: Outcome) -> str:
    return "-".join(filter(None, [plain(outcome.dataset, 60), outcome.date, "rows.csv"]))


def _number(numbers: dict[Any, int], entry: Any) -> int:
    return numbers.setdefault(entry, len(numbers))


def _file_of(row: int, inputs: list[InputFile]) -> InputFile | None:
    at = bisect_right(inputs, row, key=lambda file: file.first_row)
    return inputs[at - 1] if at else None


def _naming_columns(outcome: Outcome) -> list[Any]:
    return [*(outcome.settings.get("id") or ()), outcome.settings.get("label")]


def _by_importance(outcome: Outcome, analysis: Analysis, rows: list[ShownRow]) -> list[int]:
    """Identifiers and the label, then the columns of alarms and top scores, then the rest."""
    naming = set(_naming_columns(outcome))
    cited: defaultdict[str, float] = defaultdict(float)
    for place, row in enumerate(rows, 1):
        for name in {name for cause in row.causes for name in cause.columns}:
            cited[name] += 1 / place
    for alarm in analysis.verdict.alarms:
        for name in (*alarm.columns, *alarm.segment):
            cited[name] = max(cited[name], 0.5)
    names = [column.name for column in analysis.columns]
    return sorted(range(len(names)), key=lambda at: (names[at] not in naming, -cited[names[at]]))


def _levels(levels: list[Level]) -> tuple:
    return tuple((abridged(level.label), level.usual, level.today) for level in levels)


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
