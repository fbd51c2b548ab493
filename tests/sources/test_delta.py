import datetime as dt
import decimal
import json

import pyarrow as pa
import pytest

from avf_pipeline.sources.delta import FEATURES
from avf_pipeline.sources.opening import open_table
from avf_pipeline.sources.table import DayFilter
from tests.pipeline.support import day
from tests.sources.support import Delta, cause, ids, ingested, rows_of, stored

VECTORS = {"delta.enableDeletionVectors": "true"}


@pytest.fixture(params=[False, True], ids=["scan", "by file"])
def read(request, monkeypatch):
    """The library's scan, and the reader of single files that a cluster's tasks use."""
    monkeypatch.setattr("avf_pipeline.sources.delta.FEW_FILES", 0)

    def read(lake, wanted=None):
        selection = open_table(lake.uri).select(wanted or DayFilter(day(1)))
        batches = [batch for reader in selection.readers(request.param) for batch in reader()]
        return pa.Table.from_batches(batches).sort_by("id")

    return read


def test_deletion_vectors_are_applied(read, anywhere):
    lake = Delta(f"{anywhere.root}/lake", configuration=VECTORS)
    lake.append(rows_of(1))
    lake.append(rows_of(2))
    lake.mark_deleted([0, 7, 150])
    assert ids(read(lake)) == sorted(set(ids(rows_of(1, 2))) - {"p1-0", "p1-7", "p1-150"})


def test_a_new_deletion_vector_is_a_new_version_of_the_day(project):
    lake = Delta(f"{project.root}/lake", configuration=VECTORS)
    lake.append(rows_of(1))
    project.set(source="lake", date_column="paid_on")
    ingested(project, 1)
    lake.mark_deleted([3])
    assert len(stored(ingested(project, 1), 1)) == 199


def test_renamed_dropped_and_nested_columns_follow_the_mapping(read, tmp_path):
    rows = pa.table(
        {
            "id": [1, 2],
            "old": ["a", None],
            "gone": [1.5, 2.5],
            "card": [{"no": "x", "limits": [{"most": 5}]}, None],
            "tags": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int64())),
            "price": [decimal.Decimal("1.10"), None],
            "at": pa.array([dt.datetime(2024, 3, 1, 5)] * 2, pa.timestamp("us", "UTC")),
            "paid_on": [day(1), day(2)],
        }
    )
    lake = Delta(str(tmp_path / "a b"), configuration={"delta.columnMapping.mode": "name"})
    lake.append(rows)
    metadata = lake.first_actions()["metaData"]
    schema = json.loads(metadata["schemaString"].replace('"name":"old"', '"name":"new"'))
    del schema["fields"][2]
    lake.commit({"metaData": metadata | {"schemaString": json.dumps(schema)}})
    expected = rows.drop("gone").rename_columns({"old": "new"}).to_pylist()
    assert read(lake).to_pylist() == expected
    assert read(lake, DayFilter(day(2), "paid_on")).to_pylist() == expected[1:]


def test_a_column_added_later_is_missing_in_earlier_rows(read, tmp_path):
    lake = Delta(str(tmp_path), partition_by=["place"])
    lake.append(pa.table({"id": [1], "place": ["a/b %20:é"]}))
    lake.append(
        pa.table({"id": [2], "place": pa.nulls(1, pa.string()), "fee": [3]}), schema_mode="merge"
    )
    assert read(lake).to_pylist() == [
        {"id": 1, "place": "a/b %20:é", "fee": None},
        {"id": 2, "place": None, "fee": 3},
    ]


def test_a_widened_column_is_read_from_older_files(read, tmp_path):
    lake = Delta(str(tmp_path), partition_by=None)
    lake.append(pa.table({"id": pa.array([1], pa.int32())}))
    metadata = lake.first_actions()["metaData"]
    schema = json.loads(metadata["schemaString"])
    changes = {"delta.typeChanges": [{"fromType": "integer", "toType": "long"}]}
    schema["fields"][0] |= {"type": "long", "metadata": changes}
    features = {"readerFeatures": ["typeWidening"], "writerFeatures": ["typeWidening"]}
    lake.commit(
        {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7} | features},
        {"metaData": metadata | {"schemaString": json.dumps(schema)}},
    )
    assert read(lake) == pa.table({"id": [1]})


@pytest.mark.parametrize("feature", sorted(FEATURES - {"columnMapping"}))
def test_a_feature_that_is_only_switched_on_is_no_hindrance(read, tmp_path, feature):
    lake = Delta(str(tmp_path))
    lake.append(rows_of(1))
    features = {"readerFeatures": [feature], "writerFeatures": [feature]}
    lake.commit({"protocol": {"minReaderVersion": 3, "minWriterVersion": 7} | features})
    assert len(read(lake)) == 200


def test_a_feature_that_cannot_be_applied_is_refused_by_name(project):
    lake = Delta(f"{project.root}/lake")
    lake.append(rows_of(1))
    features = {"readerFeatures": ["newThing"], "writerFeatures": ["newThing"]}
    lake.commit({"protocol": {"minReaderVersion": 3, "minWriterVersion": 7} | features})
    project.set(source="lake", date_column="paid_on")
    assert "newThing" in cause(ingested(project, 1), 1)


def test_an_emptied_table_has_no_data(project):
    lake = Delta(f"{project.root}/lake")
    lake.append(rows_of(1))
    lake.delete("true")
    project.set(source="lake", date_column="paid_on")
    assert ingested(project, 1).ingested[day(1)].cause.startswith("No rows with paid_on on")
