"""What rows are scored and judged against: themselves, other files, or the days before."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from avf.counting.roles import HEAD_ROWS, check_names, forced_categorical
from avf.counting.summary import Summary, merge_days
from avf.model.detector import Model
from avf.model.fitting import fit, fit_summary, summarize_for
from avf.options import Options
from avf.table.rows import Rows
from avf.table.values import counted
from avf_pipeline.analysis import comparable
from avf_pipeline.analysis.changes import BY_CHANGE, persistent_columns
from avf_pipeline.analysis.past import Past
from avf_pipeline.monitor.alarms import Monitor
from avf_pipeline.monitor.profile import Profile
from avf_pipeline.monitor.profile.cells import Clock

LIKE_THE_DATE = "the same for a whole day, like its date"


@dataclass(frozen=True)
class History:
    """A day, and what is stored of the days before it."""

    date: dt.date
    summaries: Mapping[dt.date, Summary]
    profiles: Mapping[dt.date, Profile]
    """The day's own too."""
    min_days: int = 7
    sensitivity: str = "normal"


@dataclass(frozen=True)
class Baseline:
    model: Model
    description: str
    in_sample: bool
    """The rows are their own baseline."""
    monitor: Monitor | None = None
    past: Past | None = None
    by_change: list[str] = field(default_factory=list)
    """A snapshot's columns that rank its rows by their change."""


def choose_baseline(
    rows: Rows, options: Options, others: Rows | None, history: History | None
) -> Baseline:
    days = history.summaries.values() if history else []
    known = others.schema.names if others else [name for day in days for name in day.columns]
    check_names([*rows.schema.names, *known], options)
    if others is not None:
        return _other_rows(rows, others, options)
    if history is not None:
        return _days_before(rows, history, options)
    return Baseline(fit(rows, options), "itself", in_sample=True)


def _other_rows(rows: Rows, others: Rows, options: Options) -> Baseline:
    summary = summarize_for(others, options)
    leave_out = comparable.differing(rows.head(HEAD_ROWS), summary, options)
    model = fit_summary(summary, options, clean=True, leave_out=leave_out, rows=others)
    return Baseline(model, "the baseline files", False, Monitor.against(rows, others, options))


def _days_before(rows: Rows, history: History, options: Options) -> Baseline:
    clock = Clock(history.date, options.timezone)
    monitor = Monitor.of(
        rows, options, clock, history.profiles, history.min_days, history.sensitivity
    )
    days = dict(sorted(history.summaries.items()))
    if len(days) < max(1, history.min_days):
        needed = f"{counted(len(days), 'day')} of the {history.min_days} needed"
        return Baseline(fit(rows, options), f"itself: too little history ({needed})", True, monitor)
    merged, day_of_row = merge_days(list(days.values()), options)
    calendar = [
        name
        for name in monitor.calendar_columns
        if not forced_categorical(name, options) and name not in options.numeric
    ]
    leave_out = comparable.counters(days, options) | dict.fromkeys(calendar, LIKE_THE_DATE)
    leave_out |= comparable.differing(rows.head(HEAD_ROWS), merged, options)
    left = {
        name for name, column in merged.columns.items() if not column.skipped
    } - leave_out.keys()
    if not left:
        return Baseline(
            fit(rows, options), "itself: it shares no column with the days before", True, monitor
        )
    by_change = persistent_columns(monitor.snapshot, options)
    if left.difference(by_change):
        leave_out |= dict.fromkeys(by_change, BY_CHANGE)
    unchecked = replace(options, ignore=(*options.ignore, *calendar))
    model = fit_summary(merged, unchecked, clean=True, leave_out=leave_out)
    description = f"{counted(len(days), 'day')} from {min(days)} to {max(days)}"
    return Baseline(
        model, description, False, monitor, Past(model, merged, days, day_of_row), by_change
    )
