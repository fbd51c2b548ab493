"""The columns that a model of the baseline must leave out, as they would make every row odd."""

import datetime
from itertools import pairwise

import numpy as np
import pyarrow as pa

from avf.counting.counts import ColumnCounts
from avf.counting.roles import forced_categorical, kind_of, user_columns
from avf.counting.summary import Summary
from avf.options import Options
from avf.table.values import as_numbers, as_text, is_only_markers, plain_type

KINDS = {"text": "text", "number": "numbers", "time": "times", "date": "dates"}


def differing(head: pa.Table, merged: Summary, options: Options) -> dict[str, str]:
    """The columns that today and the baseline cannot be compared on, and why."""
    names = user_columns(head.schema)
    leave_out = {}
    for name, column in merged.columns.items():
        if name not in names:
            leave_out[name] = "absent from these rows"
        elif change := _change(head[name], merged, name, options):
            leave_out[name] = change
        elif 2 * column.rows < merged.rows:
            leave_out[name] = "too new: most of the baseline lacks it"
    leave_out |= {
        name: "new: the baseline lacks it" for name in names if name not in merged.columns
    }
    return leave_out


def counters(days: dict[datetime.date, Summary], options: Options) -> dict[str, str]:
    """The numbers that grow every day, and would make every day look new."""
    return {
        name: "a counter or clock, which grows every day"
        for name in next(reversed(days.values())).columns
        if name not in options.numeric
        and _keeps_growing([day.columns[name] for day in days.values() if name in day.columns])
    }


def _keeps_growing(columns: list[ColumnCounts]) -> bool:
    bins = [column.histogram.bins for column in columns if column.histogram]
    return len(bins) >= 3 and all(a.high <= b.low and a.high < b.high for a, b in pairwise(bins))


def _change(today: pa.ChunkedArray, summary: Summary, name: str, options: Options) -> str | None:
    """Digits read as text one day and as numbers the next are no change."""
    kind, before = kind_of(plain_type(today.type)), summary.columns[name]
    if before.skipped or forced_categorical(name, options) or name in options.numeric:
        return None
    if kind == before.kind or before.kind == "empty" or today.null_count == len(today):
        return None
    if kind == "text" and is_only_markers(as_text(today)):
        return None
    if {kind, before.kind} == {"text", "number"}:
        text = today if kind == "text" else summary.sample[name]
        present = len(text) - as_text(text).null_count
        if 2 * np.count_nonzero(~np.isnan(as_numbers(text))) >= present:
            return None
    return f"now holds {KINDS[kind]}, not {KINDS[before.kind]}"
