import re
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from avf.results import MASK
from avf_pipeline.report.tables import SCHEMAS, table_file
from avf_pipeline.store import Store
from tests.pipeline.support import avf, day, payments

PAGE = (Path(__file__).parents[2] / "docs" / "tables.md").read_text()
STATEMENTS = re.findall(r"^```sql\n(.*?)^```", PAGE, re.S | re.M)
ATHENA_TYPES = {
    "string": pa.string(),
    "bigint": pa.int64(),
    "double": pa.float64(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("ms", "UTC"),
    "array<string>": pa.list_(pa.string()),
    "map<string,string>": pa.map_(pa.string(), pa.string()),
}


def rows(project, table, number):
    uri = table_file(Store(project.dataset.store), table, "payments", day(number))
    found = pq.ParquetFile(uri).read()
    assert found.schema == SCHEMAS[table]
    return found.to_pylist(maps_as_pydicts="strict")


def test_the_documented_queries_find_an_incident(project, monkeypatch):
    project.set(baseline={"days": 8})
    project.fill(1, 8).put(9, re.sub(r",[\d.]+\n", ",\n", payments(9)))
    *_, outcome, _ = project.run(8, 10)
    monkeypatch.chdir(project.dataset.store)
    to_review, oddest = (duckdb.sql(query).fetchall() for query in STATEMENTS[:2])
    first = outcome.analysis.verdict.alarms[0]
    assert to_review == [("payments", day(9), 200, first.text)]
    assert [(date, name[:3]) for date, name, *_ in oddest] == [(day(8), "p8-"), (day(9), "p9-")]
    alarm = rows(project, "alarms", 9)[0]
    assert (alarm["column_names"], alarm["observed"], alarm["since"]) == (["amount"], 1, day(9))
    assert [row["status"] for row in rows(project, "days", 10)] == ["no_data"]


def test_a_rerun_replaces_its_day_and_masks_it(project):
    project.put(1, payments(1, country="=1+1", channel='a\n"b"'))
    project.run(1)
    cells = rows(project, "outliers", 1)[0]["cells"]
    assert (cells["country"], cells["channel"]) == ("=1+1", 'a\n"b"')
    project.set(sensitive="country", top=3)
    project.run(1)
    assert [row["cells"]["country"] for row in rows(project, "outliers", 1)] == [MASK] * 3
    assert len(list(Path(project.dataset.store).glob("tables/**/*.parquet"))) == 3


def test_a_long_ranking_is_whole(project):
    project.set(top=1_200)
    project.put(1, payments(1, 1_300))
    project.run(1)
    assert [row["avf_rank"] for row in rows(project, "outliers", 1)] == list(range(1, 1_201))


def test_retention_removes_a_day(project):
    project.set(retention_days=1, baseline={"days": 0})
    project.fill(1, 2).run(1, 2)
    assert avf("clean", project.file).exit_code == 0
    left = Path(project.dataset.store).glob("tables/**/*.parquet")
    assert [path.parent.name for path in left] == [f"date={day(2)}"] * 3


@pytest.mark.parametrize("table", SCHEMAS)
def test_the_athena_definitions_match_the_files(table):
    (statement,) = (text for text in STATEMENTS if f"table avf_{table} " in text)
    columns = re.findall(r"^  (\w+) ([a-z]+(?:<.*>)?)", statement, re.M)
    assert pa.schema((name, ATHENA_TYPES[kind]) for name, kind in columns) == SCHEMAS[table]
