"""An outcome as lines for a terminal."""

from collections.abc import Iterator, Sequence

from avf.results import Analysis, Metrics, ShownRow
from avf_pipeline.outcome import Outcome
from avf_pipeline.report import wording
from avf_pipeline.report.wording import figure, plain

MAX_LINES = 5


def render_text(outcome: Outcome, top: int = 10) -> str:
    sections = [
        _verdict(outcome),
        _listed("Warnings", wording.warnings(outcome)),
        _listed("Patterns", [wording.pattern_line(p) for p in wording.live_patterns(outcome)]),
    ]
    if outcome.analysis:
        sections.append(_ranked(outcome.analysis, top))
    if outcome.metrics:
        sections.append(_metrics(outcome.metrics))
    sections.append(_files(outcome))
    return "\n\n".join(filter(None, map("\n".join, sections)))


def _verdict(outcome: Outcome) -> Iterator[str]:
    yield wording.title(outcome)
    yield plain(outcome.headline, 1000)
    for reason in wording.review_reasons(outcome)[:MAX_LINES]:
        yield f"  - {plain(reason)}"
    if outcome.rows.received:
        yield wording.row_counts(outcome)
    if outcome.analysis:
        yield f"Method {outcome.method}, against {plain(outcome.analysis.baseline)}"


def _listed(heading: str, lines: Sequence[str]) -> Iterator[str]:
    if lines:
        yield heading
    for line in lines[:MAX_LINES]:
        yield f"  {plain(line, 400)}"
    if len(lines) > MAX_LINES:
        yield "  and more, in the report"


def _ranked(analysis: Analysis, top: int) -> Iterator[str]:
    rows = analysis.ranked[:top]
    if not rows:
        return
    table = [("rank", "row", "score")]
    table += [(str(row.rank), str(row.row), figure(row.score)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    yield "Ranked rows"
    for cells, reason in zip(table, ["main cause", *map(_main_cause, rows)], strict=True):
        numbers = "  ".join(map(str.rjust, cells, widths))
        yield f"  {numbers}  {reason}"


def _main_cause(row: ShownRow) -> str:
    if not row.causes:
        return plain(row.reason, 160)
    first, *rest = row.causes
    others = dict.fromkeys(n for cause in rest for n in cause.columns if n not in first.columns)
    also = f" (also {plain(', '.join(others), 60)})" if others else ""
    return plain(first.text, 160) + also


def _metrics(metrics: Metrics) -> Iterator[str]:
    outliers = metrics.true_positives + metrics.false_negatives
    yield f"Against the labels; positive class: {plain(metrics.positive_class, 100)}"
    yield f"  {metrics.true_positives:,} of {outliers:,} outliers are in the top {metrics.k:,}"
    yield (
        f"  ROC-AUC {figure(metrics.roc_auc)}, "
        f"average precision {figure(metrics.average_precision)}, "
        f"precision at {metrics.k:,} {figure(metrics.precision_at_k)}"
    )


def _files(outcome: Outcome) -> Iterator[str]:
    for name in ("report", "outliers", "findings", "scores", "rejected"):
        if name in outcome.files:
            yield f"{name.capitalize():<9} {plain(outcome.files[name], 4096)}"
