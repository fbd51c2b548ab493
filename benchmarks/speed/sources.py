"""A day of a table or query beside its library alone, and a table that grows day by day.

Times are CPU seconds of this process, with the libraries loaded. PostgreSQL's own are left out.
"""

import datetime as dt
import sqlite3
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import deltalake
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import StaticTable

from avf import storage
from avf.table.engine import Threads
from avf_pipeline.settings import parse_dataset
from avf_pipeline.settings.source import Query
from avf_pipeline.sources.opening import open_table
from avf_pipeline.sources.ordering import gather, write_ordered
from avf_pipeline.sources.sql import Database, QueryTable
from avf_pipeline.sources.table import DayFilter, Table
from avf_pipeline.stages.ingest import ingest
from avf_pipeline.store.run import Run
from benchmarks.speed.inputs import Inputs
from benchmarks.speed.measuring import Line
from benchmarks.tables import flights
from tests.sources import postgres

FIRST = dt.date(2020, 1, 1)
DAY = FIRST + dt.timedelta(1)
SHAPES = {"small": (10, 1_000), "large": (2, 1_000_000), "1,000 commits": (1_000, 300)}
"""The days, each of which is one commit, and the rows of each."""
QUERY = "select * from flights where on_day = {date}"


def tables(inputs: Inputs) -> Iterator[Line]:
    for shape, (days, rows) in SHAPES.items():
        for name, make in (("Delta Lake", _delta), ("Iceberg", _iceberg)):
            folder = inputs.folder / f"{make.__name__}-{days}-{rows}"
            alone = make(folder, _days(days, rows))
            wanted = DayFilter(DAY, "on_day")
            yield _compared(f"{name}, {shape}", partial(open_table, str(folder)), wanted, alone)


def queries(inputs: Inputs) -> Iterator[Line]:
    import psycopg
    from adbc_driver_postgresql import dbapi

    for rows in (1_000, 300_000):
        table = pa.concat_tables(_days(2, rows))
        with postgres.server() as (login, _):
            address = psycopg.conninfo.make_conninfo(**login)
            with dbapi.connect(address, autocommit=True) as connection:
                connection.cursor().adbc_ingest("flights", table)

            def by_adbc(address: str = address) -> pa.Table:
                with dbapi.connect(address) as connection, connection.cursor() as cursor:
                    cursor.execute(QUERY.format(date=f"'{DAY}'"))
                    return cursor.fetch_arrow_table()

            yield _query("PostgreSQL", partial(psycopg.connect, address), by_adbc)

        connect = partial(sqlite3.connect, inputs.scratch / f"{rows}.db")
        with closing(connect()) as connection:
            table.to_pandas().astype({"on_day": str}).to_sql("flights", connection, index=False)

        def by_sqlite(connect: Callable = connect) -> list:
            with closing(connect()) as connection:
                return connection.execute(QUERY.format(date="?"), [str(DAY)]).fetchall()

        yield _query("SQLite", connect, by_sqlite)


def growing(inputs: Inputs) -> Iterator[Line]:
    """Forty daily runs on a table that starts with 300 days, and on one that starts with 30."""
    for kind in ("csv", "parquet"):
        for start in (30, 300):
            folder = inputs.scratch / f"growing-{kind}-{start}"
            folder.mkdir()
            keys = {"name": "flights", "source": f"all.{kind}", "date_column": "on_day"}
            dataset, days = parse_dataset(keys, folder), list(_days(start + 40, 1_000))
            write = pyarrow.csv.write_csv if kind == "csv" else pq.write_table
            seconds, sizes = [], []
            for last in range(start, start + 40):
                write(pa.concat_tables(days[: last + 1]), dataset.location)
                run = Run.start(dataset, [FIRST + dt.timedelta(last)], uuid.uuid4().hex)
                seconds.append(_cpu(1, partial(ingest, run, Threads()))[0])
                sizes.append(sum(file.size for file in storage.list_files(run.store.at("data"))))
            yield {
                "Table": f"{Path(dataset.location).stat().st_size / 1e6:.1f} MB of {kind}",
                "Stored after 40 days": f"{sizes[-1] / 1e6:.1f} MB",
                "Added a day": f"{(sizes[-1] - sizes[0]) / 39e3:.0f} kB",
                "A day's ingest": f"{sorted(seconds)[20]:.2f} s",
            }


def _days(count: int, rows: int) -> Iterator[pa.Table]:
    real = flights()
    real = real.set_column(18, "time_hour", real["time_hour"].cast(pa.timestamp("us", "UTC")))
    real = pa.concat_tables([real] * (count * rows // len(real) + 1))
    for number in range(count):
        day = pa.repeat(FIRST + dt.timedelta(number), rows)
        yield real.slice(number * rows, rows).append_column("on_day", day)


def _delta(folder: Path, days: Iterator[pa.Table]) -> Callable[[], pa.Table]:
    if not folder.exists():
        for rows in days:
            deltalake.write_deltalake(folder, rows, mode="append", partition_by=["on_day"])
    return lambda: pa.table(deltalake.DeltaTable(folder).scan(predicate=f"on_day = '{DAY}'"))


def _iceberg(folder: Path, days: Iterator[pa.Table]) -> Callable[[], pa.Table]:
    if not folder.exists():
        catalog, first = SqlCatalog("local", uri="sqlite:///:memory:"), next(days)
        catalog.create_namespace("db")
        # Merging manifests is what Spark does by default.
        merging = {"commit.manifest-merge.enabled": "true"}
        table = catalog.create_table("db.flights", first.schema, str(folder), properties=merging)
        with table.update_spec() as spec:
            spec.add_identity("on_day")
        for rows in (first, *days):
            table.append(rows)

    def alone() -> pa.Table:
        current = str(max(folder.glob("metadata/*.metadata.json")))
        return StaticTable.from_metadata(current).scan(f"on_day = '{DAY}'").to_arrow()

    return alone


def _query(name: str, connect: Callable, alone: Callable) -> Line:
    table = partial(QueryTable, Query(sql=QUERY, conn_id="db"), Database(connect), "UTC", False)
    return _compared(name, table, DayFilter(DAY), alone)


def _compared(name: str, opened: Callable[[], Table], day: DayFilter, alone: Callable) -> Line:
    def read() -> int:
        readers = opened().select(day).readers(False)
        return sum(len(day.keep(batch)) for reader in readers for batch in reader())

    def copy() -> None:
        with tempfile.TemporaryDirectory() as folder:
            found = gather(opened().select(day), day, (), folder, Threads())
            write_ordered(found, (), folder, Threads())

    def copy_alone() -> None:
        rows = alone()
        if isinstance(rows, list):
            rows = pa.table({str(n): values for n, values in enumerate(zip(*rows, strict=True))})
        with tempfile.TemporaryDirectory() as folder:
            pq.write_table(rows, f"{folder}/rows.parquet")

    rows = read()
    assert rows == len(alone())
    theirs, ours, their_copy, our_copy = _cpu(
        3 if rows > 10_000 else 9, alone, read, copy_alone, copy
    )
    return {
        "Source": name,
        "Rows of the day": f"{rows:,}",
        "Library alone": f"{theirs:.3f} s",
        "Reading": f"{ours / theirs:.2f}x",
        "Reading and storing": f"{our_copy / their_copy:.2f}x",
    }


def _cpu(tries: int, *works: Callable[[], object]) -> list[float]:
    """The best time of each, taken in turns."""
    best = [float("inf")] * len(works)
    for _ in range(tries):
        for place, work in enumerate(works):
            start = time.process_time()
            work()
            best[place] = min(best[place], time.process_time() - start)
    return best
