"""The report of one day or scan."""

import json
import shlex
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from avf_pipeline.outcome import CheckResult, Outcome
from avf_pipeline.report import links, wording

MAX_BYTES = 1_900_000
FEWER_PATTERNS = 20
"""How many are shown where their texts would leave the rows no room."""
STYLES = ("base", "verdict", "groups", "tables", "charts", "dialogs", "print")
SCRIPTS = ("theme", "watch", "dom", "address", "page")
ROW_SCRIPTS = ("data", "levels", "drawer", "csv", "rows", "groups", "columns", "answers", "follow")
DATA_SLOT = '<script id="data" type="application/json">'
PATTERN_KINDS = {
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
    from avf_pipeline.report import alarms, charts, overview, templating
    from avf_pipeline.report.payload import payload

    analysis, file = outcome.analysis, links.dataset_file(outcome)
    page = templating.render(
        "report.html",
        STYLES,
        SCRIPTS + ROW_SCRIPTS if analysis else SCRIPTS,
        outcome=outcome,
        analysis=analysis,
        shown_alarms=wording.shown_alarms(outcome),
        has_dataset=file is not None,
        rerun=shlex.join(["avf", "run", file or "", "--date", outcome.date or ""]),
        sentence=partial(wording.sentence, outcome),
        checks=sorted(outcome.checks, key=lambda c: (c.passed, c.severity != "blocking")),
        sample_columns=_sample_columns,
        settings=list(_flat(outcome.settings)),
        pattern_kinds=PATTERN_KINDS,
        alarms=alarms,
        charts=charts,
        links=links,
        overview=overview,
        wording=wording,
    )
    if analysis is None:
        return page
    size = len(page.encode())
    if size > MAX_BYTES // 2 and analysis.patterns[FEWER_PATTERNS:]:
        fewer = replace(analysis, patterns=analysis.patterns[:FEWER_PATTERNS])
        return render_report(outcome.model_copy(update={"analysis": fewer}))
    data = payload(outcome, analysis, MAX_BYTES - size)
    return page.replace(DATA_SLOT, DATA_SLOT + data, 1)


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
