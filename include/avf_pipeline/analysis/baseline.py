"""What rows are scored against: themselves, other files, or the days before."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from avf.counting.roles import HEAD_ROWS, check_names
from avf.counting.summary import Summary, merge_days
from avf.model.detector import Model
from avf.model.fitting import fit, fit_summary, summarize_for
from avf.options import Options
from avf.table.rows import Rows
from avf.table.values import counted
from avf_pipeline.monitor import schema
from avf_pipeline.monitor.past import Past


@dataclass(frozen=True)
class Baseline:
    model: Model
    description: str
    past: Past | None = None
    """None where the rows are their own baseline."""
    notice: str | None = None


def choose_baseline(
    rows: Rows,
    options: Options,
    others: Rows | None,
    history: Mapping[datetime.date, Summary] | None,
    min_days: int,
) -> Baseline:
    known = (
        others.schema.names if others else [n for d in (history or {}).values() for n in d.columns]
    )
    check_names([*rows.schema.names, *known], options)
    if others is not None:
        return _other_rows(rows, others, options)
    if history is not None:
        return _days_before(rows, history, options, min_days)
    return _itself(rows, options, "itself")


def _itself(rows: Rows, options: Options, description: str) -> Baseline:
    return Baseline(fit(rows, options), description)


def _other_rows(rows: Rows, others: Rows, options: Options) -> Baseline:
    summary = summarize_for(others, options)
    columns = schema.compare(rows.head(HEAD_ROWS), summary, summary, options)
    model = fit_summary(summary, options, clean=True, leave_out=columns.leave_out, rows=others)
    past = Past.of(model, summary, {}, np.zeros(len(summary.sample), np.intp))
    return Baseline(model, "the baseline files", past, columns.notice)


def _days_before(
    rows: Rows, history: Mapping[datetime.date, Summary], options: Options, min_days: int
) -> Baseline:
    if len(history) < max(1, min_days):
        days = f"{counted(len(history), 'day')} of the {min_days} needed"
        return _itself(rows, options, f"itself: too little history ({days})")
    history = dict(sorted(history.items()))
    first, *_, last = [*history, max(history)]
    merged, day_of_row = merge_days(list(history.values()), options)
    columns = schema.compare(rows.head(HEAD_ROWS), merged, history[last], options)
    leave_out = schema.clocks(history, options) | columns.leave_out
    if all(name in leave_out or column.skipped for name, column in merged.columns.items()):
        alone = _itself(rows, options, "itself: it shares no column with the days before")
        return Baseline(alone.model, alone.description, notice=columns.notice)
    model = fit_summary(merged, options, clean=True, leave_out=leave_out)
    description = f"{counted(len(history), 'day')} from {first} to {last}"
    return Baseline(model, description, Past.of(model, merged, history, day_of_row), columns.notice)
