"""Streams a query through a DB-API driver: as Arrow if it offers that, and else as rows."""

import datetime as dt
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from operator import itemgetter
from types import ModuleType
from typing import Any

import pyarrow as pa

from avf.errors import SettingError
from avf_pipeline.sources.sql.spool import spelled
from avf_pipeline.sources.sql.statement import bind

FIRST_ROWS, MOST_ROWS = 100, 5_000
BATCH_BYTES = 8 << 20
MARK = "\0"
PLACEHOLDERS = {"qmark": "?", "numeric": ":{}", "named": ":day{}"}
"""By the driver's `paramstyle`. The other two take `%s`."""


class Interrupted(Exception):
    """The query began to run, so that a retry may succeed whatever the driver calls the error."""


def batches(connection: Any, sql: str, day: dt.date) -> Iterator[pa.RecordBatch]:
    """A column's type may differ from batch to batch."""
    cursor = _streaming_cursor(connection)
    _execute(cursor, _driver(connection), sql, day)
    try:
        yield from _as_arrow(cursor) or _from_rows(cursor)
    except SettingError:
        raise
    except Exception as error:
        raise Interrupted(error) from None


def _execute(cursor: Any, driver: ModuleType | None, sql: str, day: dt.date) -> None:
    style = getattr(driver, "paramstyle", "format")
    text, values = bind(sql, day, lambda number, _: PLACEHOLDERS.get(style, MARK).format(number))
    if not values:
        cursor.execute(text)
        return
    if style not in PLACEHOLDERS:
        text = text.replace("%", "%%").replace(MARK, "%s")
    if getattr(driver, "__name__", "").startswith("sqlite3"):  # It keeps dates as text.
        values = [str(value) for value in values]
    named = {f"day{number}": value for number, value in enumerate(values, 1)}
    cursor.execute(text, named if style == "named" else tuple(values))


def _driver(connection: Any) -> ModuleType | None:
    names = type(connection).__module__.split(".")
    modules = (sys.modules.get(".".join(names[:end])) for end in range(len(names), 0, -1))
    return next((module for module in modules if hasattr(module, "paramstyle")), None)


def _streaming_cursor(connection: Any) -> Any:
    """The usual cursors of PostgreSQL's and MySQL's drivers fetch the whole result at once."""
    driver = _driver(connection)
    if getattr(driver, "__name__", "").startswith("psycopg"):
        return connection.cursor("avf")
    if unbuffered := getattr(getattr(driver, "cursors", None), "SSCursor", None):
        return connection.cursor(unbuffered)
    return connection.cursor()


def _as_arrow(cursor: Any) -> Iterator[pa.RecordBatch] | None:
    for method in ("to_arrow_reader", "fetch_record_batch"):  # DuckDB and ADBC
        if hasattr(cursor, method):
            return iter(getattr(cursor, method)())
    if hasattr(cursor, "fetch_arrow_batches"):  # Snowflake
        return (batch for table in cursor.fetch_arrow_batches() for batch in table.to_batches())
    return None


def _from_rows(cursor: Any) -> Iterator[pa.RecordBatch]:
    count = FIRST_ROWS
    while rows := cursor.fetchmany(count):
        if isinstance(rows[0], Mapping):
            rows = [tuple(row.values()) for row in rows]
        names = [column[0] for column in cursor.description]
        columns = [_column(list(map(itemgetter(n), rows))) for n in range(len(names))]
        yield (batch := pa.record_batch(columns, names))
        count = max(1, min(MOST_ROWS, BATCH_BYTES * len(rows) // (batch.nbytes + 1)))
    if cursor.description is None:
        raise SettingError("source.sql: the statement gives no rows; it must be a query")


def _column(values: Sequence[Any]) -> pa.Array:
    with suppress(pa.ArrowException, OverflowError):
        column = pa.array(values)
        if pa.types.is_timestamp(column.type) and column.type.tz:
            return column.cast(pa.timestamp("us", "UTC"))
        if not pa.types.is_nested(column.type):
            return column
    return spelled(values)
