"""What every table and query has in common: a day's version, and a day's rows.

A new kind of source is one module with a class that fits `Table`, and a line in `opening.py`.
"""

import datetime as dt
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc

from avf.errors import DataError, SettingError, did_you_mean
from avf.table.values import as_text, is_text, plain_type, whole

Reader = Callable[[], Iterator[pa.RecordBatch]]
"""Streams some of a day's rows. All batches of all readers of a day have one schema."""

DAY = dt.timedelta(1)


@dataclass(frozen=True)
class DayFilter:
    """The day that is wanted. With no `column`, every row that the source gives belongs to it."""

    date: dt.date
    column: str | None = None
    zone: str = "UTC"
    date_format: str | None = None

    def type_in(self, schema: pa.Schema) -> pa.DataType:
        return schema.field(date_column(schema, str(self.column))).type

    def ranges(self, kind: pa.DataType) -> list[tuple[Any, Any]] | None:
        """Half-open ranges of values that hold all of the day, or None if any value may."""
        day, after = self.date, self.date + DAY
        if pa.types.is_date(kind):
            return [(day, after)]
        if pa.types.is_timestamp(kind):
            zone = ZoneInfo(self.zone) if kind.tz else None
            start, end = (dt.datetime.combine(each, dt.time(), zone) for each in (day, after))
            return [(start.astimezone(dt.UTC), end.astimezone(dt.UTC)) if zone else (start, end)]
        if not (pa.types.is_integer(kind) or is_text(kind)):
            raise SettingError(f"date_column: {self.column} holds {kind} values, not dates")
        if self.date_format:
            return None
        number = int(f"{day:%Y%m%d}")
        if pa.types.is_integer(kind):
            return [(number, number + 1)]
        # A time with an offset may be written under the day before or after; a bare date may not.
        return [
            (f"{day - DAY} ", f"{after}"),
            (f"{after} ", f"{after + DAY}"),
            (f"{number}", f"{number + 1}"),
        ]

    def keep(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """The rows that fall on the day."""
        if not self.column:
            return batch
        column = batch[date_column(batch.schema, self.column)]
        on_day = pc.equal(local_days(column, self.zone, self.date_format), self.date)
        return batch if on_day.true_count == len(batch) else batch.filter(on_day)


@dataclass(frozen=True)
class Selection:
    """What a source holds for one day. Making it reads no rows."""

    version: object
    """Any JSON value that changes whenever the rows may have. None if only reading can tell."""
    size: int
    """The bytes of the files to be read, or 0 if that is not known."""
    readers: Callable[[bool], list[Reader]]
    """Given true, they are for a cluster, and pickle. They may give rows of other days too."""


class Table(Protocol):
    """One snapshot of a table, or a query."""

    name: str
    origin: str
    """For the report: "Delta Lake table s3://lake/payments, version 12"."""

    def select(self, day: DayFilter) -> Selection: ...


def date_column(schema: pa.Schema, name: str) -> str:
    if name in schema.names:
        return name
    hint = did_you_mean(name, schema.names)
    raise SettingError(f"date_column: there is no column {name!r}{hint}")


def local_days(column: pa.Array, zone: str, date_format: str | None = None) -> pa.Array:
    """A time with an offset falls on the zone's calendar; one without is taken as written."""
    column = whole(column).cast(plain_type(column.type))
    if not (pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)):
        column = _as_times(as_text(column), date_format)
    if pa.types.is_timestamp(column.type) and column.type.tz:
        column = pc.local_timestamp(column.cast(pa.timestamp(column.type.unit, zone)))
    return column.cast(pa.date32())


def _as_times(text: pa.Array, date_format: str | None) -> pa.Array:
    if date_format:
        with suppress(pa.ArrowInvalid):
            return pc.strptime(text, date_format, "s")
    iso = pc.replace_substring_regex(text, r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3")
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            return iso.cast(kind)
    raise DataError("date_column: some of its values are not dates; read.date_format may help")
