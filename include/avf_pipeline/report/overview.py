"""The figures of the first screen."""

from collections.abc import Iterator
from typing import NamedTuple

from avf.results import Analysis, ColumnView
from avf.table.values import share_text
from avf_pipeline.outcome import Outcome
from avf_pipeline.report.wording import usually

ODD_VOLUME = 0.1
"""How far outside the usual range a count of rows is, to be coloured."""
LEAST_CHANGE = 0.01


class Tile(NamedTuple):
    label: str
    value: str
    note: str = ""
    odd: bool = False


class Change(NamedTuple):
    """The level of a column that gained the largest share of rows."""

    column: str
    level: str
    usual: float
    now: float


def tiles(outcome: Outcome) -> Iterator[Tile]:
    rows = outcome.rows
    if not rows.received:
        return
    yield _received(rows.received, outcome.analysis)
    yield Tile("Scored", f"{rows.scored:,}")
    rejected = _share(rows.rejected, rows.received)
    yield Tile("Rejected", f"{rows.rejected:,}", rejected, odd=rows.rejected > 0)
    if outcome.analysis:
        yield _flagged(outcome.analysis)
    if outcome.metrics and outcome.metrics.roc_auc is not None:
        yield Tile("ROC-AUC", f"{outcome.metrics.roc_auc:.3f}", "against the labels")
    if outcome.checks:
        passed, total = sum(check.passed for check in outcome.checks), len(outcome.checks)
        yield Tile("Checks passed", f"{passed} of {total}", odd=passed < total)


def flagged_label(analysis: Analysis) -> str:
    """A surge is a pattern of the whole day, whose rows need not be flagged."""
    apart = any(p.kind == "surge" and p.rows > analysis.flagged_rows for p in analysis.patterns)
    return "Flagged one by one" if apart else "Rows flagged"


def changes(analysis: Analysis) -> list[Change]:
    """Largest first. There are none where the data is its own baseline."""
    gains = (_largest_gain(column) for column in analysis.columns if column.levels)
    found = [change for change in gains if change.now - change.usual >= LEAST_CHANGE]
    return sorted(found, key=lambda change: change.usual - change.now)


def _largest_gain(column: ColumnView) -> Change:
    usual = sum(level.usual for level in column.levels) or 1
    now = sum(level.today for level in column.levels) or 1
    level = max(column.levels, key=lambda level: level.today / now - level.usual / usual)
    return Change(column.name, level.label, level.usual / usual, level.today / now)


def _received(count: int, analysis: Analysis | None) -> Tile:
    usual = analysis and analysis.verdict.usual_rows
    if not usual:
        return Tile("Rows received", f"{count:,}")
    near = usual.low * (1 - ODD_VOLUME) <= count <= usual.high * (1 + ODD_VOLUME)
    return Tile("Rows received", f"{count:,}", usually(usual), odd=not near)


def _flagged(analysis: Analysis) -> Tile:
    count, usual = analysis.flagged_rows, analysis.verdict.usual_flagged
    note = usually(usual) if usual else _share(count, analysis.rows)
    odd = analysis.verdict.review and count > (usual.high if usual else 0)
    return Tile(flagged_label(analysis), f"{count:,}", note, odd)


def _share(count: int, total: int) -> str:
    return f"{share_text(count / total)} of rows" if count else ""
