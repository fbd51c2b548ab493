"""Typed values as flat columns of text, numbers, booleans, dates or timestamps."""

import datetime
import json
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from avf.table.casts import is_bytes, simplified
from avf.table.values import as_text, is_text, is_time, plain_type, whole
from avf_pipeline.sources.files.cells.plain import rounded
from avf_pipeline.sources.files.limits import MAX_NESTING, MB, Unreadable, is_storage_fault
from avf_pipeline.sources.files.names import tidy

BATCH_BYTES = 32 * MB
PYTHON_TYPES = {
    frozenset(): pa.null(),
    frozenset([str]): pa.string(),
    frozenset([bool]): pa.bool_(),
    frozenset([int]): pa.int64(),
    frozenset([float]): pa.float64(),
    frozenset([int, float]): pa.float64(),
    frozenset([datetime.time]): pa.time64("us"),
    frozenset([datetime.date]): pa.date32(),
    frozenset([datetime.datetime]): pa.timestamp("us"),
}


def is_flat(kind: pa.DataType) -> bool:
    """Whether later stages take the type as it is."""
    plain = (pa.null(), pa.bool_(), pa.float32(), pa.float64(), pa.date32())
    return kind in plain or is_text(kind) or types.is_integer(kind) or is_time(kind)


@contextmanager
def corruption(format_name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
        if is_storage_fault(error):
            raise
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise Unreadable(f"the {format_name} file is cut short or corrupt ({cause})") from None


def flat_tables(batch: pa.RecordBatch) -> Iterator[pa.Table]:
    """A few rows at a time: spelled out, a small dictionary can fill the memory."""
    encoded = (c for c in batch.columns if types.is_dictionary(c.type) and _has_length(c.type))
    longest = (pc.max(pc.binary_length(column.dictionary)).as_py() or 0 for column in encoded)
    step = max(1, BATCH_BYTES // (sum(longest) + 8 * batch.num_columns + 1))
    return (flat_table(batch.slice(start, step)) for start in range(0, len(batch), step))


def flat_table(table: pa.Table | pa.RecordBatch) -> pa.Table:
    named = zip(table.schema.names, table.columns, strict=True)
    leaves = [leaf for name, column in named for leaf in _leaves(name, whole(column), 1)]
    names, _ = tidy(tuple(name for name, _ in leaves))
    return pa.table([column for _, column in leaves], names=names)


def as_column(values: Sequence[Any]) -> pa.Array:
    """From Python values, which are written as text unless they are all of one kind."""
    kinds = frozenset(map(type, values)) - {type(None)}
    if (kind := PYTHON_TYPES.get(kinds)) is not None:
        # Arrow refuses an integer that the type would not hold exactly.
        with suppress(OverflowError, pa.ArrowInvalid, UnicodeError):
            return pa.array(values, kind)
    text = pa.array(
        [None if _is_missing(value) else _spelled(value) for value in values], pa.string()
    )
    is_float = [type(value) is float for value in values]
    return pc.if_else(is_float, unmistakable(text), text) if _mostly_numbers(values) else text


def unmistakable(numbers: pa.Array) -> pa.Array:
    """Numbers as text, in which 1.234 cannot be taken for a thousand beside decimal commas."""
    return pc.replace_substring_regex(numbers, r"^(-?[1-9]\d{0,2}\.\d{3})$", r"\10")


def _is_missing(value: Any) -> bool:
    return value is None or (type(value) is float and math.isnan(value))


def _mostly_numbers(values: Sequence[Any]) -> bool:
    words = sum(type(value) is str and any(map(str.isalpha, value)) for value in values)
    return float in map(type, values) and 2 * words <= len(values)


def _spelled(value: Any) -> str:
    if isinstance(value, str):
        # JSON can hold half of a surrogate pair, which is no text.
        return value if value.isascii() else value.encode(errors="backslashreplace").decode()
    if isinstance(value, bool | list | tuple | dict):
        return _spelled(json.dumps(_tidied(value, 1), ensure_ascii=False, default=str))
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    return str(_tidied(value, 1))


def _tidied(value: Any, depth: int) -> Any:
    """The same from JSON and from Parquet, where absent fields are null and 1 may be 1.0."""
    if depth > MAX_NESTING:
        raise Unreadable(f"a list is nested deeper than the limit of {MAX_NESTING} levels")
    if isinstance(value, dict):
        return {
            key: _tidied(value[key], depth + 1) for key in sorted(value) if value[key] is not None
        }
    if isinstance(value, list | tuple):
        return [_tidied(item, depth + 1) for item in value]
    return (
        int(value) if type(value) is float and value.is_integer() and abs(value) < 2**53 else value
    )


def _leaves(name: str, column: pa.Array, depth: int) -> Iterator[tuple[str, pa.Array]]:
    if not types.is_struct(column.type):
        yield name, _flat(column)
        return
    if depth >= MAX_NESTING:
        raise Unreadable(f"it is nested deeper than the limit of {MAX_NESTING} levels")
    for field, values in zip(column.type, column.flatten(), strict=True):
        yield from _leaves(f"{name}.{field.name}", values, depth + 1)


def _flat(column: pa.Array) -> pa.Array:
    if getattr(column.type, "extension_name", None) == "arrow.uuid":
        return as_column(column.to_pylist())
    column = simplified(column)
    kind = plain_type(column.type)
    if is_text(kind):
        column.validate(full=True)
        return column.cast(pa.string())
    if is_flat(kind):
        return column
    if types.is_decimal(kind):
        # Through text: Arrow's direct cast turns 0.1 into its neighbour.
        text = column.cast(pa.string())
        if kind.scale <= 0:
            return text
        floats = text.cast(pa.float64())
        is_rounded = rounded(text, floats.to_numpy(zero_copy_only=False)).any()
        return unmistakable(as_text(column)) if is_rounded else floats
    if is_bytes(kind):
        # Impala and older Hive store text as bytes.
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.string())
    return as_column(column.to_pylist())


def _has_length(kind: pa.DataType) -> bool:
    return plain_type(kind) in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
