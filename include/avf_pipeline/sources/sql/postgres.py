"""Streams a PostgreSQL query as Arrow, through ADBC."""

import datetime as dt
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from avf_pipeline.sources.files.formats.columns import unmistakable
from avf_pipeline.sources.sql.statement import Value, bind

NUMERIC, MONEY = 1700, 790
SELECTED_AS = {
    # Booleans, bytes, whole numbers, floats, text and times of day.
    **dict.fromkeys((16, 17, 20, 21, 23, 700, 701, 25, 1043, 1083), "{0}"),
    # Dates and timestamps. Arrow has no `infinity`.
    **dict.fromkeys((1082, 1114, 1184), "case when isfinite({0}) then {0} end"),
    1186: "extract(epoch from {0})::float8",
    NUMERIC: "nullif({0}, 'NaN')::text",
    MONEY: "{0}::numeric::text",
}
"""By the type's OID. Every other type is read as the text that PostgreSQL shows for it."""


def serves(connection: Any) -> bool:
    """Redshift and CockroachDB speak the protocol, but have no binary COPY for ADBC to use."""
    if not type(connection).__module__.startswith("psycopg"):
        return False
    info = connection.info
    return info.server_version >= 100_000 and not info.parameter_status("crdb_version")


def batches(connection: Any, sql: str, day: dt.date, zone: str) -> Iterator[pa.RecordBatch]:
    from adbc_driver_postgresql import dbapi

    # ADBC streams only a query without parameters, so the day is bound to a setting that it reads.
    text, values = bind(sql, day, _setting)
    settings = {"TimeZone": zone, "transaction_read_only": "on"}
    settings |= {f"avf.day{number}": str(value) for number, value in enumerate(values, 1)}
    with connection.cursor() as cursor:
        for setting in settings.items():
            cursor.execute("select set_config(%s, %s, true)", setting)
        cursor.execute(f"select * from ({text}) as q limit 0")
        columns = list(cursor.description)
    connection.rollback()
    names = [f"c{place}" for place in range(len(columns))]
    selected = (
        SELECTED_AS.get(column.type_code, "{0}::text").format(name)
        for name, column in zip(names, columns, strict=True)
    )
    with dbapi.connect(_conninfo(connection)) as streaming, streaming.cursor() as cursor:
        for setting in settings.items():
            cursor.execute("select set_config($1, $2, true)", setting)
            cursor.fetchall()
        cursor.execute(f"select {', '.join(selected)} from ({text}) as q({', '.join(names)})")
        for batch in cursor.fetch_record_batch():
            typed = list(map(_typed, batch.columns, columns))
            yield pa.record_batch(typed, [column.name for column in columns])


def _setting(number: int, value: Value) -> str:
    kind = "date" if isinstance(value, dt.date) else "text"
    return f"(current_setting('avf.day{number}')::{kind})"


def _conninfo(connection: Any) -> str:
    """The address and login that the connection's hook worked out, such as an IAM token."""
    info = connection.info
    given = info.get_parameters() if hasattr(info, "get_parameters") else info.dsn_parameters
    escaped = {
        name: str(value).replace("\\", "\\\\").replace("'", "\\'")
        for name, value in (given | {"password": info.password or ""}).items()
    }
    return " ".join(f"{name}='{value}'" for name, value in escaped.items())


def _typed(values: pa.Array, column: Any) -> pa.Array:
    if column.type_code not in (NUMERIC, MONEY):
        return values
    if (
        column.precision
        and column.scale is not None
        and 0 <= column.scale <= column.precision <= 38
    ):
        return pc.cast(values, pa.decimal128(column.precision, column.scale))
    # With no stated size it may hold any digits, so it is typed as the same text in a file is.
    return unmistakable(values)
