"""One column's counts, and how those of several chunks or days add up."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avf.counting.roles import Kind
from avf.errors import DataError
from avf.serial import stored
from avf.table.bins import Histogram, add_up, merge_histograms
from avf.table.values import is_only_markers

MAX_VALUES = 1_000_000
"""A column with more distinct values is not scored, unless it is declared categorical."""
TOO_MANY = f"over {MAX_VALUES:,} distinct values"
MAX_DECLARED_VALUES = 10_000_000
_BOOLEANS = {"true", "false", None}


@stored("value_counts")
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


@stored("column_counts")
@dataclass(frozen=True)
class ColumnCounts:
    kind: Kind
    rows: int
    values: ValueCounts | None = None
    """None where there are too many."""
    histogram: Histogram | None = None
    strays: int = 0
    skipped: str | None = None

    @property
    def only_markers(self) -> bool:
        return self.kind == "text" and bool(self.values and is_only_markers(self.values.values))

    @property
    def is_typed(self) -> bool:
        """Whether a word such as NA can only mean a missing value here."""
        is_flag = bool(self.values and is_boolean(self.values.values))
        return is_flag or self.kind in ("number", "time", "date")


def is_boolean(values: pa.Array) -> bool:
    """Of distinct texts."""
    return 0 < len(values) - values.null_count <= 2 and set(values.to_pylist()) <= _BOOLEANS


def merge_column(name: str, parts: list[ColumnCounts], declared: bool) -> ColumnCounts:
    """Days may disagree on a column. Those that cannot be added to the majority are left out.

    `declared` says that the settings call the column categorical.
    """
    if any(part.is_typed for part in parts):
        parts = [_emptied(part) if part.only_markers else part for part in parts]
    skipped = [part for part in parts if part.skipped]
    if 2 * len(skipped) > len(parts) or any(part.skipped == TOO_MANY for part in skipped):
        return replace(skipped[-1], rows=sum(part.rows for part in parts))
    kind, strays = _majority_kind(parts), sum(part.strays for part in parts)
    empty = sum(part.rows for part in parts if _all_missing(part))
    parts = [part for part in parts if _fits(part, kind) and not _all_missing(part)]
    rows = empty + sum(part.rows for part in parts)

    histogram = _merged_histogram(parts, empty) if kind == "number" and parts else None
    values = _merged_values(parts, empty) if all(part.values for part in parts) else None
    distinct = len(values.values) if values else 0
    if distinct > MAX_VALUES and not declared:
        return ColumnCounts(kind, rows, skipped=TOO_MANY)
    if distinct > MAX_DECLARED_VALUES:
        raise DataError(f"column {name!r} has over {MAX_DECLARED_VALUES:,} distinct values")
    return ColumnCounts(kind, rows, values, histogram, strays)


def _emptied(part: ColumnCounts) -> ColumnCounts:
    return ColumnCounts("empty", part.rows, _merged_values([], part.rows))


def _majority_kind(parts: list[ColumnCounts]) -> Kind:
    kinds = Counter(part.kind for part in reversed(parts) if not _all_missing(part))
    if {"text", "number"} <= kinds.keys() and all(part.values for part in parts):
        return "text"
    return kinds.most_common(1)[0][0] if kinds else parts[-1].kind


def _fits(part: ColumnCounts, kind: Kind) -> bool:
    if kind == "text" and part.kind == "number":
        return part.values is not None
    return part.kind == kind and not part.skipped


def _merged_histogram(parts: list[ColumnCounts], missing: int) -> Histogram:
    merged = merge_histograms([part.histogram for part in parts if part.histogram])
    is_missing = np.arange(merged.bins.size) == merged.bins.count
    return Histogram(merged.bins, merged.counts + missing * is_missing)


def _merged_values(parts: list[ColumnCounts], missing: int) -> ValueCounts:
    tables = [part.values for part in parts if part.values]
    if missing or not tables:
        tables.append(ValueCounts(pa.nulls(1, pa.string()), np.array([missing])))
    if len(tables) == 1:
        return tables[0]
    texts = pa.concat_arrays([table.values for table in tables])
    return ValueCounts.of(texts, np.concatenate([table.counts for table in tables]))


def _all_missing(part: ColumnCounts) -> bool:
    if part.histogram:
        return bool(part.histogram.counts[part.histogram.bins.count] == part.rows)
    return bool(part.values and part.values.values.null_count == len(part.values.values))
