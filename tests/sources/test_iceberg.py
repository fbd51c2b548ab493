import json
import shutil
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import boto3
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.glue import GlueCatalog
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.typedef import Record
from pyiceberg.types import LongType

from tests.pipeline.support import avf
from tests.sources.support import Iceberg, cause, ids, ingested, rows_of, s3_properties, stored


@pytest.fixture
def lake(project):
    project.set(source="lake", date_column="paid_on", baseline={"days": 0})
    lake = Iceberg(f"{project.root}/lake", partition=None)
    lake.append(rows_of(1))
    return lake


def add_deletes(lake, content, rows, **more):
    """Commit a delete file, as Spark and Flink do. PyIceberg itself rewrites the data instead."""
    path = f"{lake.uri}/data/{uuid.uuid4()}.parquet"
    pq.write_table(rows, path)
    file = DataFile.from_args(
        content=content,
        file_path=path,
        file_format=FileFormat.PARQUET,
        partition=Record(),
        record_count=len(rows),
        file_size_in_bytes=1,
        **more,
    )
    file.spec_id = 0
    with lake.table.transaction() as change, change.update_snapshot().fast_append() as snapshot:
        snapshot.append_data_file(file)


def test_position_deletes_are_applied(lake, project):
    ingested(project, 1)
    (task,) = lake.table.scan().plan_files()
    rows = pa.table({"file_path": [task.file.file_path] * 2, "pos": [0, 9]})
    add_deletes(lake, DataFileContent.POSITION_DELETES, rows)
    assert set(ids(rows_of(1))) - set(ids(stored(ingested(project, 1), 1))) == {"p1-0", "p1-9"}


def test_equality_deletes_are_refused_by_name(lake, project):
    add_deletes(
        lake, DataFileContent.EQUALITY_DELETES, pa.table({"id": ["p1-0"]}), equality_ids=[1]
    )
    assert "it has equality deletes" in cause(ingested(project, 1), 1)


def test_the_present_schema_applies_to_old_files(lake, project):
    with lake.table.update_schema() as change:
        change.rename_column("country", "land").delete_column("channel").add_column(
            "fee", LongType()
        )
    rows = stored(ingested(project, 1), 1).sort_by("id")
    assert rows.column_names == ["id", "land", "amount", "paid_on", "fee"]
    assert rows["land"].to_pylist() == rows_of(1).sort_by("id")["country"].to_pylist()


def test_two_newest_metadata_files_are_not_guessed_between(lake, project):
    current = lake.table.metadata_location
    shutil.copy(current, current.replace(".metadata.json", "0.metadata.json"))
    assert "only its catalog can tell" in cause(ingested(project, 1), 1)
    project.set(source=current)
    assert len(stored(ingested(project, 1), 1)) == 200


def test_a_table_in_glue(project, bucket):
    catalog = GlueCatalog("glue", boto3.client("glue"), **s3_properties(bucket))
    Iceberg(f"{bucket}/lake", catalog).append(rows_of(1, 2))
    project.set(source={"table": "sales.payments", "catalog": "glue"}, date_column="paid_on")
    assert ids(stored(ingested(project, 2), 2)) == ids(rows_of(2))
    project.set(source={"table": "sales.refunds", "catalog": "glue"})
    assert cause(ingested(project, 2), 2) == "sales.refunds in glue: there is no such table"


@pytest.fixture
def rest_catalog(lake):
    """The two calls of Iceberg's REST API that a reader makes."""
    table = {
        "metadata-location": lake.table.metadata_location,
        "metadata": json.loads(lake.table.metadata.model_dump_json()),
    }
    replies = {
        "/v1/config": {"defaults": {}, "overrides": {}},
        "/v1/namespaces/sales/tables/payments": table,
    }
    missing = {"error": {"message": "none", "type": "NoSuchTableException", "code": 404}}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            reply = replies.get(self.path.partition("?")[0])
            self.send_response(200 if reply else 404)
            self.end_headers()
            self.wfile.write(json.dumps(reply or missing).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_table_in_a_rest_catalog(rest_catalog, project, monkeypatch, tmp_path):
    project.set(source={"table": "sales.payments", "catalog": rest_catalog})
    assert len(stored(ingested(project, 1), 1)) == 200
    project.set(source={"table": "sales.refunds", "catalog": rest_catalog})
    assert cause(ingested(project, 1), 1).endswith("there is no such table")
    project.set(source={"table": "sales.payments", "catalog": "prod"})
    assert "set PYICEBERG_CATALOG__PROD__URI" in cause(ingested(project, 1), 1)
    monkeypatch.setenv("PYICEBERG_CATALOG__PROD__URI", rest_catalog)
    result = avf("scan", "sales.payments", "--catalog", "prod", "--out", tmp_path / "out")
    assert "200 rows" in result.output
