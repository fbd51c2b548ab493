"""Small tables in each format, with the same rows."""

import csv
import io
import json
import struct
import uuid
import zlib

import pyarrow as pa
import pyarrow.csv
from deltalake import DeltaTable, write_deltalake
from pyiceberg.catalog.sql import SqlCatalog
from pyroaring import BitMap64

from avf import storage
from avf.table.engine import Threads
from avf_pipeline.stages.ingest import ingest
from avf_pipeline.stages.ingest.typed import load_converted
from avf_pipeline.store.run import Run
from tests.pipeline.support import day, payments


def rows_of(*numbers, rows=200):
    """The payments of those days, with the day in `paid_on`."""
    tables = []
    for number in numbers:
        table = pyarrow.csv.read_csv(io.BytesIO(payments(number, rows).encode()))
        tables.append(table.append_column("paid_on", pa.repeat(day(number), rows)))
    return pa.concat_tables(tables)


def ingested(project, *numbers, engine=None, **more):
    """Run only ingest."""
    run = Run.start(project.dataset, [day(number) for number in numbers], uuid.uuid4().hex)
    ingest(run, engine or Threads(), project.dataset, **more)
    return run


def stored(run, number):
    """The day's rows, as the later stages get them."""
    assert day(number) in run.ingested, run.faults
    record = run.ingested[day(number)]
    assert record.done, record.cause
    return load_converted(record).rows().head(10**9)


def cause(run, number):
    return run.faults["ingest"][day(number)].cause


def ids(table):
    return sorted(table["id"].to_pylist())


def read_csv(uri):
    return list(csv.DictReader(io.StringIO(storage.read_bytes(uri).decode("utf-8-sig"))))


class Delta:
    """The same few operations as `Iceberg`."""

    def __init__(self, uri, **settings):
        self.uri, self.settings = uri, {"partition_by": ["paid_on"]} | settings
        self.options = {"aws_allow_http": "true"} if storage.is_s3(uri) else None

    @property
    def table(self):
        return DeltaTable(self.uri, storage_options=self.options)

    @property
    def snapshot(self):
        return f"version {self.table.version()}"

    def append(self, rows, **more):
        write_deltalake(
            self.uri, rows, mode="append", storage_options=self.options, **self.settings | more
        )
        self.settings.pop("configuration", None)

    def delete(self, condition):
        self.table.delete(condition)

    def compact(self):
        assert self.table.optimize.compact()["numFilesRemoved"]

    def commit(self, *actions):
        uri = f"{self.uri}/_delta_log/{self.table.version() + 1:020}.json"
        storage.write_bytes(uri, "\n".join(map(json.dumps, actions)).encode())

    def first_actions(self):
        lines = storage.read_bytes(f"{self.uri}/_delta_log/{0:020}.json").splitlines()
        return {name: body for line in lines for name, body in json.loads(line).items()}

    def mark_deleted(self, positions):
        """Give the first commit's file a deletion vector, which `deltalake` cannot write."""
        add = self.first_actions()["add"]
        bitmap = struct.pack("<I", 1681511377) + BitMap64(positions).serialize()
        size, checksum = (struct.pack(">I", n) for n in (len(bitmap), zlib.crc32(bitmap)))
        path = f"{self.uri}/deletion_vector_{uuid.uuid4()}.bin"
        storage.write_bytes(path, b"\1" + size + bitmap + checksum)
        vector = {
            "storageType": "p",
            "pathOrInlineDv": path if storage.is_s3(path) else f"file://{path}",
            "offset": 1,
            "sizeInBytes": len(bitmap),
            "cardinality": len(positions),
        }
        remove = {"path": add["path"], "dataChange": True, "deletionTimestamp": 1}
        self.commit({"remove": remove}, {"add": add | {"deletionVector": vector}})


class Iceberg:
    def __init__(self, uri, catalog=None, partition="paid_on"):
        self.uri, self.partition, self.table = uri, partition, None
        self.catalog = catalog or SqlCatalog("test", uri="sqlite:///:memory:", **s3_properties(uri))
        self.catalog.create_namespace("sales")

    @property
    def snapshot(self):
        return f"snapshot {self.table.current_snapshot().snapshot_id}"

    def append(self, rows):
        if not self.table:
            self.table = self.catalog.create_table("sales.payments", rows.schema, self.uri)
            if self.partition:
                with self.table.update_spec() as spec:
                    spec.add_identity(self.partition)
        self.table.append(rows)

    def delete(self, condition):
        self.table.delete(condition)

    def compact(self):
        rows = self.table.scan().to_arrow()
        self.table.overwrite(rows.take(list(reversed(range(len(rows))))))


def s3_properties(uri):
    if not storage.is_s3(uri):
        return {}
    from avf.storage.s3 import client_settings

    found = client_settings(uri)
    return {"s3.endpoint": found.endpoint, "s3.region": found.region}
