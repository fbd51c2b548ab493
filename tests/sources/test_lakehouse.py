"""What Delta Lake and Iceberg tables have in common."""

import datetime as dt
import json
import shutil

import pyarrow as pa
import pytest

from avf import storage
from tests.pipeline.support import Project, attempts, avf, day, ranked
from tests.sources.support import Delta, Iceberg, cause, ids, ingested, rows_of, stored


@pytest.fixture(params=[Delta, Iceberg])
def kind(request):
    return request.param


@pytest.fixture
def lake(kind, project):
    project.set(source="lake", date_column="paid_on")
    return kind(f"{project.root}/lake")


def unpartitioned(kind, uri):
    return Delta(uri, partition_by=None) if kind is Delta else Iceberg(uri, partition=None)


def test_a_day_is_the_live_rows_of_one_snapshot(kind, anywhere):
    lake = kind(f"{anywhere.root}/lake")
    lake.append(rows_of(1, 2))
    lake.delete("country = 'DE'")
    anywhere.set(source=lake.uri, date_column="paid_on", baseline={"days": 0})
    outcome = anywhere.run(2)
    live = [row for row in rows_of(2).to_pylist() if row["country"] != "DE"]
    assert outcome.rows.received == len(live)
    assert ",DE," not in ranked(outcome)
    assert lake.snapshot in outcome.inputs[0].name
    assert lake.snapshot.encode() in storage.read_bytes(outcome.files["report"])


def test_only_the_days_own_files_are_read(lake, project):
    lake.append(rows_of(1, 5))
    for file in storage.list_files(lake.uri):
        if f"paid_on={day(1)}" in file.uri:
            storage.delete(file.uri)
    assert ids(stored(ingested(project, 5), 5)) == ids(rows_of(5))


def test_other_commits_and_a_compaction_change_nothing(lake, project, tmp_path):
    for half in (slice(100, 200), slice(0, 100)):
        lake.append(pa.concat_tables(rows_of(number)[half] for number in (1, 2, 3)))
    first = project.run(3)
    work = [attempts(project, stage) for stage in ("raw", "ingest", "score")]
    for change in (lambda: lake.append(rows_of(4)), lake.compact):
        change()
        assert project.run(3).files["report"] == first.files["report"]
        assert [attempts(project, stage) for stage in ("raw", "ingest", "score")] == work
    fresh = Project(tmp_path / "fresh", source=lake.uri, date_column="paid_on")
    assert ranked(fresh.run(3)) == ranked(first)


def test_a_late_row_rebuilds_its_day(lake, project):
    lake.append(rows_of(1, 2))
    ingested(project, 2)
    lake.append(rows_of(1, rows=1))
    assert len(stored(ingested(project, 2), 1)) == 201
    assert len(attempts(project, "raw")) == 3


TIMES = [dt.datetime(2024, 3, 1, 22, 59), dt.datetime(2024, 3, 1, 23), dt.datetime(2024, 3, 2, 23)]


@pytest.mark.parametrize(
    ("values", "read", "on_day_2"),
    [
        (pa.array(TIMES, pa.timestamp("us", "UTC")), {}, [1]),
        (pa.array(TIMES), {}, [2]),
        (pa.array([f"{time.isoformat()}Z" for time in TIMES]), {}, [1]),
        (pa.array(["2024-03-01", "2024-03-02", None]), {}, [1]),
        (pa.array([20240302, 20240303, 20240302]), {}, [0, 2]),
        (pa.array(["02/03/2024", "03/02/2024", None]), {"date_format": "%d/%m/%Y"}, [0]),
    ],
)
def test_a_date_column_of_any_type(kind, project, values, read, on_day_2):
    lake = unpartitioned(kind, f"{project.root}/lake")
    for number in range(3):
        lake.append(pa.table({"id": [number], "Paid at": values[number : number + 1]}))
    project.set(
        source="lake",
        date_column="Paid at",
        timezone="Europe/Oslo",
        read=read,
        baseline={"days": 0},
    )
    assert ids(stored(ingested(project, 2), 2)) == on_day_2


def test_dates_in_an_unknown_format_are_not_taken_for_an_empty_day(kind, project):
    kind(f"{project.root}/lake").append(pa.table({"id": [1], "paid_on": ["03/01/2024"]}))
    project.set(source="lake", date_column="paid_on")
    assert "read.date_format may help" in cause(ingested(project, 1), 1)


def test_a_wrong_date_column_is_named(lake, project):
    lake.append(rows_of(1))
    project.set(date_column="paid_no")
    assert "no column 'paid_no'; did you mean 'paid_on'?" in cause(ingested(project, 1), 1)


def test_the_files_inside_a_table_are_refused(lake, project):
    lake.append(rows_of(1))
    project.set(source="lake/**/*.parquet")
    assert "give that folder itself as the source" in cause(ingested(project, 1), 1)


def test_a_scan_reads_a_table_that_was_moved(lake, tmp_path):
    lake.append(rows_of(1, 2))
    lake.delete("channel = 'web'")
    shutil.move(lake.uri, tmp_path / "moved")
    result = avf("scan", tmp_path / "moved", "--out", tmp_path / "out")
    assert result.exit_code == 0, result.output
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert summary["rows"]["received"] == rows_of(1, 2)["channel"].to_pylist().count("shop")


def test_a_suite_is_drafted_from_a_table(lake, project):
    lake.append(rows_of(1, 2))
    assert "from 200 rows" in avf("suite", project.file, "--date", day(1)).output


@pytest.mark.spark
def test_a_large_day_is_read_by_spark_with_the_same_result(lake, project, spark, tmp_path):
    from avf.spark.engine import Spark

    for _ in range(2):
        lake.append(rows_of(1, 2))
    project.set(baseline={"days": 0})
    assert ingested(project, 1, limit=1).deferred == [day(1)]
    small = Project(tmp_path / "small", source=lake.uri, date_column="paid_on")
    assert stored(ingested(project, 1, engine=Spark(spark)), 1) == stored(ingested(small, 1), 1)
