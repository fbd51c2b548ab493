import datetime as dt
import json
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from decimal import Decimal
from functools import partial
from pathlib import Path

import duckdb
import psycopg
import psycopg2
import pyarrow as pa
import pytest

from avf.errors import SettingError, StorageError
from avf_pipeline.settings.source import Query
from avf_pipeline.sources.sql import Database, QueryTable
from avf_pipeline.sources.table import DayFilter
from tests.pipeline.support import Project, attempts, day
from tests.sources import postgres
from tests.sources.support import cause, ids, ingested, rows_of, stored

DAILY = "select * from payments where paid_on = {date}"


def fill(connect, mark):
    with closing(connect()) as connection:
        cursor = connection.cursor()
        cursor.execute(
            "create table payments"
            " (id text, country text, channel text, amount float8, paid_on date)"
        )
        rows = [(*row.values(),) for row in rows_of(1, 2, 3, rows=150).to_pylist()]
        cursor.executemany(
            f"insert into payments values ({', '.join([mark] * 5)})",
            [(*row[:-1], str(row[-1])) for row in rows],
        )
        connection.commit()
    return Database(connect, [postgres.PASSWORD])


@pytest.fixture(scope="module")
def server():
    if not postgres.programs():
        pytest.skip("PostgreSQL is not installed")
    with postgres.server() as (login, log):
        fill(partial(psycopg.connect, **login), "%s")
        yield login, log


@pytest.fixture
def pg(server):
    return Database(partial(psycopg.connect, **server[0]), [postgres.PASSWORD])


@pytest.fixture
def sqlite(tmp_path):
    return fill(partial(sqlite3.connect, tmp_path / "warehouse.db"), "?")


@pytest.fixture(params=["pg", "sqlite"])
def database(request):
    return request.getfixturevalue(request.param)


def read(database, sql, number=1, zone="UTC", masked=False):
    table = QueryTable(Query(sql=sql, conn_id="warehouse"), database, zone, masked)
    (reader,) = table.select(DayFilter(day(number))).readers(False)
    return pa.Table.from_batches(reader())


def run(project, database, sql, *numbers, **more):
    project.set(source={"sql": sql, "conn_id": "warehouse"} | more)
    return ingested(project, *numbers, find_database=lambda _: database)


@pytest.mark.parametrize(
    "sql",
    [
        DAILY,
        "select * from payments where paid_on = '{date}' and id like 'p%';",
        "select * from payments -- it's {date}\nwhere paid_on >= {date} and paid_on <= {date} -- x",
        "select * from payments where cast(paid_on as text) = {date:%Y-%m-%d} and id <> '?--'",
    ],
)
def test_a_day_is_bound_however_the_query_is_written(database, sql):
    assert ids(read(database, sql, 2)) == ids(rows_of(2, rows=150))


def test_the_day_is_not_in_the_text_that_the_server_gets(pg, server):
    read(pg, DAILY, 3)
    lines = [line for line in server[1].read_text().splitlines() if str(day(3)) in line]
    assert any("parameters" in line for line in lines)
    assert all("parameters" in line for line in lines)


def test_other_drivers_are_read_too(server, monkeypatch):
    expected = rows_of(2, rows=150).sort_by("id").to_pylist()
    like = DAILY + " and id like 'p%'"
    duck = duckdb.connect()
    duck.from_arrow(rows_of(1, 2, rows=150)).create("payments")
    drivers = [duck.cursor, partial(psycopg2.connect, **server[0])]
    for connect in drivers:
        assert read(Database(connect), like, 2).sort_by("id").to_pylist() == expected
    monkeypatch.setattr("avf_pipeline.sources.sql.postgres.serves", lambda _: False)
    for connect in (drivers[1], partial(psycopg.connect, **server[0])):
        assert read(Database(connect), like, 2).sort_by("id").to_pylist() == expected


def test_postgres_types_are_kept(pg):
    uuid = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    cells = {
        "9007199254740993::bigint": 9007199254740993,
        "1234567890123456.78::numeric(18, 2)": Decimal("1234567890123456.78"),
        "'00123'::varchar(9)": "00123",
        "null::int": None,
        "true": True,
        "{date}": day(1),
        "'infinity'::date": None,
        "'2024-03-01 12:00'::timestamptz": dt.datetime(2024, 3, 1, 11, tzinfo=dt.UTC),
        "'2024-03-01 12:00'::timestamp": dt.datetime(2024, 3, 1, 12),
        "'12:30'::time": dt.time(12, 30),
        "'90 minutes'::interval": 5400.0,
        f"'{uuid}'::uuid": uuid,
        """'{"a": 1}'::jsonb""": '{"a": 1}',
        "'10.0.0.1/8'::inet": "10.0.0.1/8",
        "array[1, 2]": "{1,2}",
    }
    table = read(pg, f"select {', '.join(cells)}", zone="Europe/Oslo")
    assert [column[0].as_py() for column in table.columns] == list(cells.values())


def test_a_column_whose_type_shows_late_or_changes(sqlite):
    sql = """with recursive n(i) as (select 1 union all select i + 1 from n where i < 300)
        select iif(i > 200, i, null) late, iif(i > 200, 0.5, 1) wider,
            iif(i = 300, 'x', i) mixed from n"""
    table = read(sqlite, sql)
    assert table.schema.types == [pa.int64(), pa.float64(), pa.string()]
    assert table["mixed"].to_pylist() == [*map(str, range(1, 300)), "x"]


def test_a_join_with_repeated_names_is_read(database, project):
    sql = "select * from payments a join payments b on a.id = b.id where a.paid_on = {date}"
    assert stored(run(project, database, sql, 1), 1).shape == (150, 10)


def test_the_order_of_rows_changes_nothing(database, tmp_path):
    up, down = (
        stored(run(Project(tmp_path / way), database, f"{DAILY} order by amount {way}", 2), 2)
        for way in ("asc", "desc")
    )
    assert up == down


def test_the_same_rows_are_stored_once_and_late_ones_are_seen(sqlite, project):
    run(project, sqlite, DAILY, 3)
    with closing(sqlite.connect()) as connection, connection:
        connection.execute("insert into payments values ('late', 'SE', 'web', 1, '2024-03-01')")
    assert len(stored(run(project, sqlite, DAILY, 3, recheck_days=1), 1)) == 150
    assert len(stored(run(project, sqlite, DAILY, 3), 1)) == 151
    assert len(attempts(project, "raw")) == 4


def test_a_query_with_no_day_is_split_by_its_date_column(database, project):
    project.set(date_column="paid_on")
    done = run(project, database, "select * from payments", 3)
    assert [ids(stored(done, n)) for n in (2, 3)] == [ids(rows_of(n, rows=150)) for n in (2, 3)]


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        ("select * from paymnts", "paymnts"),
        ("select * form payments", "form"),
        ("select nope from payments", "nope"),
    ],
)
def test_bad_sql_gets_one_line_and_no_retry(database, project, sql, named):
    done = run(project, database, sql, 1)
    assert done.faults["ingest"][day(1)].permanent
    assert cause(done, 1).startswith("warehouse: the query failed: ")
    assert named in cause(done, 1) and "\n" not in cause(done, 1)


def test_a_wrong_password_is_named_and_not_shown(server):
    wrong = Database(partial(psycopg.connect, **server[0] | {"password": "hunter2"}), ["hunter2"])
    with pytest.raises(SettingError, match=r"warehouse: cannot connect: .*password authentication"):
        read(wrong, DAILY)


@pytest.mark.parametrize(
    ("name", "sql"),
    [
        ("pg", "select 1 / (300000 - i), repeat('x', 80) from generate_series(1, 400000) i"),
        (
            "pg",
            "select repeat('x', 80), case when i = 300000"
            " then pg_terminate_backend(pg_backend_pid()) end"
            " from generate_series(1, 400000) i",
        ),
        (
            "sqlite",
            "with recursive n(i) as (select 1 union all select i + 1 from n where i < 900)"
            " select json(iif(i = 800, 'x', i)) from n",
        ),
    ],
)
def test_a_query_that_fails_midway_is_retried_and_stores_nothing(request, project, name, sql):
    with pytest.raises(StorageError, match="the query failed"):
        run(project, request.getfixturevalue(name), sql, 1)
    assert attempts(project, "raw") == []


def test_an_error_that_quotes_a_cell_is_withheld_where_columns_are_sensitive(pg):
    with pytest.raises(StorageError) as raised:
        read(pg, "select country::int from payments", masked=True)
    assert "withheld" in str(raised.value)


def test_a_statement_changes_nothing(database):
    with suppress(SettingError):
        read(database, "delete from payments returning id")
    assert len(read(database, DAILY)) == 150


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"sql": "select 1"}, "source.conn_id is missing"),
        (
            {"sql": "select 1", "conn": "a"},
            "source.conn is not a setting; did you mean 'source.conn_id'",
        ),
        ({"sql": "select 1", "conn_id": "postgres://me:pw@db"}, "not its address"),
        ({"sql": "select '{date} 06:00'", "conn_id": "a"}, "cannot stand inside"),
        ({"sql": "select '{{ ds }}'", "conn_id": "a"}, "write {date}"),
        ({"sql": "select {day}", "conn_id": "a"}, "{day} is unknown"),
        ({"table": "payments", "catalog": "glue"}, "give its namespace too"),
        ({"table": "a.b"}, "source.catalog is missing"),
    ],
)
def test_a_wrong_source_is_explained(project, source, message):
    with pytest.raises(SettingError) as raised:
        project.set(source=source)
    assert message in str(raised.value)


@pytest.mark.airflow
def test_a_day_runs_through_an_airflow_connection_and_keeps_no_password(
    server, project, monkeypatch
):
    login = server[0]
    connection = {"conn_type": "postgres", "login": login["user"], "schema": login["dbname"]}
    connection |= {key: login[key] for key in ("host", "port", "password")}
    monkeypatch.setenv("AIRFLOW_CONN_WAREHOUSE", json.dumps(connection))
    project.set(source={"sql": DAILY, "conn_id": "warehouse"})
    command = [sys.executable, "-m", "avf_pipeline", "run", project.file, "--date", str(day(3))]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "150 rows" in done.stdout
    written = [path.read_bytes() for path in Path(project.root).rglob("*") if path.is_file()]
    assert not any(b"s3cr" in content for content in written)
