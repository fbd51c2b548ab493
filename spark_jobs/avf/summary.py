"""The first pass: count each column's values. Summaries merge, across chunks and across days."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avf import sampling
from avf.bins import Bins, Histogram, add_up, merge_histograms
from avf.chunks import Chunk
from avf.codes import Levels, count_each
from avf.errors import DataError
from avf.options import STRAY_PREFIX, Options
from avf.roles import (
    FEW_NUMBERS,
    HEAD_ROWS,
    Kind,
    Plan,
    forced_categorical,
    plan_columns,
)
from avf.rows import Rows
from avf.serial import stored

MAX_VALUES = 1_000_000
"""A column with more distinct values is not scored, unless it is declared categorical."""
TOO_MANY = f"over {MAX_VALUES:,} distinct values"
MAX_DECLARED_VALUES = 10_000_000


@stored
@dataclass(frozen=True)
class ValueCounts:
    values: pa.Array
    """Distinct texts, and null for missing."""
    counts: np.ndarray

    @classmethod
    def of(cls, text: pa.Array, counts: np.ndarray) -> "ValueCounts":
        """From texts that may repeat."""
        encoded = pc.dictionary_encode(text, null_encoding="encode")
        distinct = encoded.dictionary
        return cls(distinct, add_up(encoded.indices.to_numpy(), counts, len(distinct)))


@stored
@dataclass(frozen=True)
class ColumnCounts:
    kind: Kind
    rows: int
    values: ValueCounts | None = None
    """None where there are too many."""
    histogram: Histogram | None = None
    strays: int = 0
    skipped: str | None = None


@stored
@dataclass(frozen=True)
class Summary:
    rows: int
    columns: dict[str, ColumnCounts]
    sample: pa.Table
    """For what one-column counts cannot tell: quantiles, and which values go together."""


def summarize(rows: Rows, options: Options, sample_rows: int = sampling.SAMPLE_ROWS) -> Summary:
    """With the very bins that the options ask for, over these rows' range."""
    return _summarize(rows, options, sample_rows, partial(Bins.between, count=options.bins))


def summarize_day(rows: Rows, options: Options) -> Summary:
    """With fine bins that do not depend on the data, so that days can be summed."""
    return _summarize(rows, options, sampling.SAMPLE_ROWS, Bins.grid)


def merge_days(days: list[Summary], options: Options) -> tuple[Summary, np.ndarray]:
    """The days as one, and for each row of its sample the index of its day."""
    total = sum(day.rows for day in days)
    rate = _rate(total, max(day.sample.num_columns for day in days), options, sampling.SAMPLE_ROWS)
    days = [replace(day, sample=sampling.thinned(day.sample, rate)) for day in days]
    day_of_row = np.repeat(np.arange(len(days)), [len(day.sample) for day in days])
    return _merge(options, days), day_of_row


def _summarize(
    rows: Rows, options: Options, sample_rows: int, make_bins: Callable[[float, float], Bins]
) -> Summary:
    if not rows.count:
        raise DataError("there are no rows to learn from")
    plans = plan_columns(rows.head(HEAD_ROWS), options)
    ranges = rows.ranges([name for name, plan in plans.items() if plan.by_bin])
    bins = {name: make_bins(*(r if r[0] <= r[1] else (0.0, 0.0))) for name, r in ranges.items()}
    rate = _rate(rows.count, len(plans), options, sample_rows)
    merge = partial(_merge, options)
    # Merging applies the limits, and a lone chunk has not been merged.
    return merge([rows.fold(partial(_count, plans, bins, rate), merge, "Counting")])


def _rate(rows: int, columns: int, options: Options, wanted: int) -> float:
    wanted = sampling.SEGMENTED_SAMPLE_ROWS if options.segment_by else wanted
    return sampling.sample_rate(rows, columns, wanted)


def _count(plans: dict[str, Plan], bins: dict[str, Bins], rate: float, chunk: Chunk) -> Summary:
    names = [name for name, plan in plans.items() if not plan.skipped]
    levels = {n: chunk.levels(n, plans[n].kind == "time") for n in names if plans[n].by_value}
    binned = {name: chunk.binned(name, bins[name]) for name in bins}
    counts = count_each(
        [levels[n].codes if n in levels else binned[n].local for n in names],
        [len(levels[n].values) if n in levels else bins[n].size for n in names],
    )
    columns = {
        name: ColumnCounts(p.kind, chunk.count, skipped=p.skipped) for name, p in plans.items()
    }
    for name, local in zip(names, counts, strict=True):
        histogram = None
        if name in bins:
            histogram = Histogram(bins[name], add_up(binned[name].meaning, local, bins[name].size))
        values = _value_counts(levels[name], local, name in bins) if name in levels else None
        strays = chunk.count - chunk.column(STRAY_PREFIX + name).null_count
        columns[name] = ColumnCounts(plans[name].kind, chunk.count, values, histogram, strays)
    return Summary(chunk.count, columns, sampling.draw(chunk, names, rate))


def _value_counts(levels: Levels, counts: np.ndarray, numeric: bool) -> ValueCounts | None:
    present = np.flatnonzero(counts)
    # Missing may come as both null and NaN, and zero as 0.0 and -0.0.
    if numeric and len(present) > FEW_NUMBERS + 3:
        return None
    return ValueCounts.of(levels.text.take(present), counts[present])


def _merge(options: Options, parts: list[Summary]) -> Summary:
    names = dict.fromkeys(name for part in reversed(parts) for name in part.columns)
    columns = {
        name: _merge_column(name, [p.columns[name] for p in parts if name in p.columns], options)
        for name in names
    }
    sample = sampling.stacked([part.sample for part in parts])
    return Summary(sum(part.rows for part in parts), columns, sample)


def _merge_column(name: str, parts: list[ColumnCounts], options: Options) -> ColumnCounts:
    """Days may disagree on a column. Those that cannot be added to the majority are left out."""
    kinds = Counter(part.kind for part in reversed(parts) if not _all_missing(part))
    kind = kinds.most_common(1)[0][0] if kinds else parts[-1].kind
    if {"text", "number"} <= kinds.keys() and all(part.values for part in parts):
        kind = "text"
    empty = sum(part.rows for part in parts if _all_missing(part))
    strays = sum(part.strays for part in parts)
    skipped = [part for part in parts if part.skipped]
    if 2 * len(skipped) > len(parts) or any(part.skipped == TOO_MANY for part in skipped):
        return replace(skipped[-1], rows=sum(part.rows for part in parts))
    parts = [
        part
        for part in parts
        if not (part.skipped or _all_missing(part))
        and (part.kind == kind or (kind, part.kind) == ("text", "number"))
        and (part.values or kind == "number")
    ]
    rows = empty + sum(part.rows for part in parts)

    histogram = None
    if kind == "number" and parts:
        histogram = merge_histograms([part.histogram for part in parts if part.histogram])
        missing = np.arange(histogram.bins.size) == histogram.bins.count
        histogram = Histogram(histogram.bins, histogram.counts + empty * missing)
    if not all(part.values for part in parts):
        return ColumnCounts(kind, rows, None, histogram, strays)

    tables = [part.values for part in parts if part.values]
    if empty or not tables:
        tables.append(ValueCounts(pa.nulls(1, pa.string()), np.array([empty])))
    values = ValueCounts.of(
        pa.concat_arrays([table.values for table in tables]),
        np.concatenate([table.counts for table in tables]),
    )
    if len(values.values) > MAX_DECLARED_VALUES:
        raise DataError(f"column {name!r} has over {MAX_DECLARED_VALUES:,} distinct values")
    if len(values.values) > MAX_VALUES and not forced_categorical(name, options):
        return ColumnCounts(kind, rows, skipped=TOO_MANY)
    return ColumnCounts(kind, rows, values, histogram, strays)


def _all_missing(part: ColumnCounts) -> bool:
    if part.histogram:
        return bool(part.histogram.counts[part.histogram.bins.count] == part.rows)
    return bool(part.values and part.values.values.null_count == len(part.values.values))
