"""A suite speaks of cells as the file has them. The reader has typed them, so the two must meet."""

import datetime as dt
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from great_expectations.expectations.expectation import Expectation

from avf.options import STRAY_PREFIX
from avf.table.chunks import Chunk
from avf.table.values import as_text, is_text
from avf_pipeline.sources.files.cells.column import read_as
from avf_pipeline.stages.validate.columns import read_column


def with_typed_settings(expectation: Expectation, kind: pa.DataType) -> Expectation:
    """The same, with its set of values and its bounds in the type of its column."""
    typed: dict[str, Any] = {}
    if values := getattr(expectation, "value_set", None):
        typed["value_set"] = [_typed(value, kind) for value in values]
    for name in ("min_value", "max_value"):
        if isinstance(bound := getattr(expectation, name, None), dt.date):
            typed[name] = _comparable(bound, kind)
    return expectation.copy(update=typed)


def read_text(chunk: Chunk, name: str, date_format: str | None) -> pa.Array:
    """A typed column as text, with its strays as they were written."""
    values = read_column(chunk, name)
    if is_text(values.type):
        return values
    has_format = date_format and pa.types.is_temporal(values.type)
    text = _formatted(values, str(date_format)) if has_format else as_text(values)
    if chunk.schema.get_field_index(STRAY_PREFIX + name) >= 0:
        return pc.coalesce(read_column(chunk, STRAY_PREFIX + name).cast(pa.string()), text)
    return text


def _formatted(times: pa.Array, date_format: str) -> pa.Array:
    # Arrow's own strftime gives %S a fraction, which Python's strptime, used by GX, refuses.
    distinct = times.dictionary_encode()
    texts = [time.strftime(date_format) for time in distinct.dictionary.to_pylist()]
    return pa.array(texts, pa.string()).take(distinct.indices)


def _typed(value: Any, kind: pa.DataType) -> Any:
    if value is None or (
        is_text(kind) == isinstance(value, str) and not pa.types.is_temporal(kind)
    ):
        return value
    text = as_text(pa.array([value]))
    cell = text if is_text(kind) else read_as(text, kind)
    typed = (as_text(cell) if pa.types.is_time(kind) else cell)[0].as_py()
    return value if typed is None else typed


def _comparable(bound: dt.date, kind: pa.DataType) -> dt.date:
    """pandas will not compare a date with a time, nor a time in a zone with one in none."""
    moment = dt.datetime.fromisoformat(bound.isoformat())
    if pa.types.is_date(kind):
        return moment.date()
    if pa.types.is_timestamp(kind):
        zone = pa.scalar(0, kind).as_py().tzinfo
        return moment if zone and moment.tzinfo else moment.replace(tzinfo=zone)
    return bound
