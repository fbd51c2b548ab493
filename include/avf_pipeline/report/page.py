"""The report of one day or scan."""

import datetime
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from avf.results import Analysis, Usual
from avf_pipeline.outcome import CheckResult, Outcome
from avf_pipeline.report import links, mutes, wording

MAX_BYTES = 1_900_000
MAX_MUTE_LENGTH = 500
STYLES = ("base", "verdict", "patterns", "tables", "charts", "print")
SCRIPTS = ("dom", "data", "levels", "drawer", "rows", "columns", "page")
DATA_SLOT = '<script id="data" type="application/json">'
KINDS = {
    "rare_value": "Rare value",
    "out_of_range": "Out of range",
    "missing": "Missing value",
    "broken_pair": "Broken pairing",
    "stray": "Unreadable value",
    "surge": "Surge",
}


class Tile(NamedTuple):
    label: str
    value: str
    note: str = ""
    odd: bool = False


def render_report(outcome: Outcome) -> str:
    from avf_pipeline.report import charts, templating
    from avf_pipeline.report.payload import payload

    analysis = outcome.analysis
    page = templating.render(
        "report.html",
        STYLES,
        SCRIPTS if analysis else ("page",),
        outcome=outcome,
        analysis=analysis,
        title=wording.title(outcome),
        reasons=wording.review_reasons(outcome),
        warnings=wording.warnings(outcome),
        tiles=list(_tiles(outcome)),
        checks=sorted(outcome.checks, key=lambda c: (c.passed, c.severity != "blocking")),
        sample_columns=_sample_columns,
        settings=list(_flat(outcome.settings)),
        mute=lambda pattern: _mute(outcome, pattern.id),
        kinds=KINDS,
        charts=charts,
        links=links,
    )
    if analysis is None:
        return page
    data = payload(outcome, analysis, MAX_BYTES - len(page.encode()))
    return page.replace(DATA_SLOT, DATA_SLOT + data, 1)


def _tiles(outcome: Outcome) -> Iterator[Tile]:
    rows, analysis = outcome.rows, outcome.analysis
    if not rows.received:
        return
    yield _against("Rows received", rows.received, analysis and analysis.verdict.usual_rows)
    yield Tile("Scored", f"{rows.scored:,}", _share(rows.scored, rows.received))
    yield Tile(
        "Rejected", f"{rows.rejected:,}", _share(rows.rejected, rows.received), rows.rejected > 0
    )
    if analysis:
        yield _flagged(analysis)
    if outcome.checks:
        failed = sum(not check.passed for check in outcome.checks)
        passed = f"{len(outcome.checks) - failed} of {len(outcome.checks)}"
        yield Tile("Checks passed", passed, f"{failed} failed" if failed else "", failed > 0)


def _flagged(analysis: Analysis) -> Tile:
    count, usual = analysis.flagged_rows, analysis.verdict.usual_flagged
    note = wording.usually(usual) if usual else _share(count, analysis.rows)
    return Tile("Rows in patterns", f"{count:,}", note, usual is not None and count > usual.high)


def _against(label: str, count: int, usual: Usual | None) -> Tile:
    if usual is None:
        return Tile(label, f"{count:,}")
    return Tile(label, f"{count:,}", wording.usually(usual), not usual.low <= count <= usual.high)


def _share(count: int, total: int) -> str:
    return f"{wording.percent(count / total)} of rows" if count and total else ""


def _mute(outcome: Outcome, pattern_id: str) -> str | None:
    if outcome.date is None or len(pattern_id) > MAX_MUTE_LENGTH:
        return None
    latest = max(outcome.date, outcome.created[:10])
    return mutes.snippet(pattern_id, datetime.date.fromisoformat(latest))


def _sample_columns(check: CheckResult) -> list[str]:
    """The checked column first."""
    return sorted(check.samples[0], key=lambda name: name != check.column)


def _flat(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif isinstance(value, str):
            yield prefix + key, value
        elif value not in (None, [], ()):
            yield prefix + key, json.dumps(value, ensure_ascii=False, default=str)
