"""The report of one day or scan."""

import datetime
import json
from collections.abc import Iterator
from typing import Any

from avf_pipeline.outcome import CheckResult, Outcome
from avf_pipeline.report import links, mutes, overview, wording

MAX_BYTES = 1_900_000
MAX_MUTE_LENGTH = 500
STYLES = ("base", "verdict", "patterns", "tables", "charts", "print")
SCRIPTS = ("theme", "dom", "data", "levels", "drawer", "rows", "columns", "page")
DATA_SLOT = '<script id="data" type="application/json">'
KINDS = {
    "rare_value": "Rare value",
    "out_of_range": "Out of range",
    "missing": "Missing value",
    "broken_pair": "Broken pairing",
    "stray": "Unreadable value",
    "bad_format": "Unusual format",
    "broken_relation": "Broken relation",
    "surge": "Surge",
}


def render_report(outcome: Outcome) -> str:
    from avf_pipeline.report import charts, templating
    from avf_pipeline.report.payload import payload

    analysis = outcome.analysis
    page = templating.render(
        "report.html",
        STYLES,
        SCRIPTS if analysis else ("theme", "page"),
        outcome=outcome,
        analysis=analysis,
        title=wording.title(outcome),
        reasons=wording.review_reasons(outcome),
        warnings=wording.warnings(outcome),
        tiles=list(overview.tiles(outcome)),
        overview=overview,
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
