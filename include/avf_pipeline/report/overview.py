"""The figures under the headline."""

from collections.abc import Iterator
from typing import NamedTuple

from avf.results import Analysis
from avf.table.values import share_text
from avf_pipeline.outcome import Outcome
from avf_pipeline.report import charts
from avf_pipeline.report.wording import usually

OF_THE_ROW_COUNT = {"volume", "missing_hours", "vanished", "duplicates"}
"""The kinds of alarm that make an unusual number of rows worth colouring."""


class Tile(NamedTuple):
    label: str
    value: str
    note: str = ""
    odd: bool = False


def tiles(outcome: Outcome) -> Iterator[Tile]:
    rows, analysis = outcome.rows, outcome.analysis
    if not rows.received:
        return
    yield _received(rows.received, analysis)
    if rows.scored != rows.received:
        yield Tile("Scored", f"{rows.scored:,}")
    rejected = _share(rows.rejected, rows.received)
    yield Tile("Rejected", f"{rows.rejected:,}", rejected, odd=rows.rejected > 0)
    # Beside an alarm's rows, a second count of odd rows would read as a contradiction.
    if analysis and not analysis.verdict.alarms:
        flagged = analysis.flagged_rows
        yield Tile("Rows flagged", f"{flagged:,}", _share(flagged, analysis.rows))
    if outcome.metrics and outcome.metrics.roc_auc is not None:
        yield Tile("ROC-AUC", f"{outcome.metrics.roc_auc:.3f}", "against the labels")
    if outcome.checks:
        passed, total = sum(check.passed for check in outcome.checks), len(outcome.checks)
        yield Tile("Checks passed", f"{passed} of {total}", odd=passed < total)


def rows_by_day(analysis: Analysis) -> charts.Chart:
    rows = {day.date: float(day.rows) for day in analysis.trend}
    return charts.by_day(rows, "Rows by day", "{:,.0f}".format)


def _received(count: int, analysis: Analysis | None) -> Tile:
    if not (analysis and analysis.verdict.usual_rows):
        return Tile("Rows received", f"{count:,}")
    usual, kinds = analysis.verdict.usual_rows, {alarm.kind for alarm in analysis.verdict.alarms}
    odd = bool(kinds & OF_THE_ROW_COUNT) and not usual.low <= count <= usual.high
    return Tile("Rows received", f"{count:,}", usually(usual), odd)


def _share(count: int, of: int) -> str:
    return share_text(count / of) if count else ""
