"""Delta Lake tables, through `deltalake`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any
from urllib.parse import unquote

import deltalake
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from deltalake.exceptions import DeltaError, DeltaProtocolError

from avf import storage
from avf.errors import SettingError, StorageError
from avf_pipeline.sources.table import DayFilter, Reader, Selection

FEATURES = {
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "typeWidening",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantType",
}
"""The reader features that are honoured. A variant column itself is refused."""
PHYSICAL_NAME, FIELD_ID = "delta.columnMapping.physicalName", "delta.columnMapping.id"
FEW_FILES = 4
"""So few are read in less time than the library takes to replay the log for a scan."""
BATCH_ROWS = 1 << 16


class DeltaTable:
    def __init__(self, uri: str) -> None:
        self.name = uri
        with _explained(uri):
            self._table = deltalake.DeltaTable(uri, storage_options=_storage_options(uri))
            self.origin = f"Delta Lake table {uri}, version {self._table.version()}"
            self._features = set(self._table.protocol().reader_features or ())
            if unread := self._features - FEATURES:
                raise DeltaProtocolError(f"it uses {', '.join(sorted(unread))}")
            schema = self._table.schema()
            self._fields = json.loads(schema.to_json())["fields"]
            if variants := [field["name"] for field in self._fields if field["type"] == "variant"]:
                raise DeltaProtocolError(f"{variants[0]} is a variant column")
            self._schema = pa.schema(schema.to_arrow())

    def select(self, day: DayFilter) -> Selection:
        ranges = day.ranges(day.type_in(self._schema)) if day.column else None
        files, only_the_day = self._files_of(str(day.column), ranges)
        names = {"path", "size_bytes", "deletion_vector"}.intersection(files.schema.names)
        listed = files.select(sorted(names)).sort_by("path").to_pylist()
        has_vectors = any(file.get("deletion_vector") for file in listed)

        def readers(spread: bool) -> list[Reader]:
            if spread or "typeWidening" in self._features:  # The library's scan refuses that.
                return [file.batches for file in self._one_by_one(files)]
            if len(listed) <= FEW_FILES and only_the_day and not has_vectors:
                return [lambda: (b for file in self._one_by_one(files) for b in file.batches())]
            return [partial(self._scan, _predicate(str(day.column), ranges))]

        return Selection([self._fields, listed], sum(f["size_bytes"] for f in listed), readers)

    def _files_of(self, column: str, ranges: list[tuple[Any, Any]] | None) -> tuple[pa.Table, bool]:
        """The files that may have values in the ranges, and whether they have no others."""
        if not (ranges and len(self._files)):
            return self._files, True
        low, high = self._bounds(column)
        overlaps = (pc.and_(pc.less(low, end), pc.greater_equal(high, at)) for at, end in ranges)
        inside = (pc.and_(pc.greater_equal(low, at), pc.less(high, end)) for at, end in ranges)
        wanted = reduce(pc.or_, overlaps).fill_null(True)
        within = reduce(pc.or_, inside).fill_null(False)
        return self._files.filter(wanted), wanted.equals(within)

    @cached_property
    def _files(self) -> pa.Table:
        with _explained(self.name):
            return pa.table(self._table.get_add_actions())

    def _bounds(self, name: str) -> list[pa.ChunkedArray]:
        """Each file's lowest and highest value, or null where the log does not say."""
        if (values := _field(self._files, "partition", name)) is not None:
            return [values, values]
        metadata = next(field["metadata"] for field in self._fields if field["name"] == name)
        unknown = pa.nulls(len(self._files), self._schema.field(name).type)
        found = (
            _field(self._files, end, metadata.get(PHYSICAL_NAME, name)) for end in ("min", "max")
        )
        return [unknown if values is None else values for values in found]

    def _scan(self, predicate: str | None) -> Iterator[pa.RecordBatch]:
        with _explained(self.name):
            for batch in pa.RecordBatchReader.from_stream(self._table.scan(predicate=predicate)):
                yield batch.cast(self._schema)

    def _one_by_one(self, files: pa.Table) -> Iterator["DataFile"]:
        """The library scans only whole tables, so a cluster's tasks each read a file themselves."""
        names = files.schema.names
        masks = {}
        if "deletion_vector" in names and files["deletion_vector"].null_count < len(files):
            with _explained(self.name):
                for batch in pa.RecordBatchReader.from_stream(self._table.deletion_vectors()):
                    for path, mask in zip(*batch.columns, strict=True):
                        masks[_file_name(path.as_py())] = pa.concat_arrays([mask.values])
        for file in files.to_pylist():
            path = unquote(file["path"])
            uri = storage.absolute(path) if "://" in path else storage.join(self.name, path)
            mask = masks[_file_name(file["path"])] if file.get("deletion_vector") else None
            yield DataFile(uri, self._schema, self._fields, file.get("partition") or {}, mask)


@dataclass(frozen=True)
class DataFile:
    uri: str
    schema: pa.Schema
    fields: list[dict[str, Any]]
    partition: dict[str, Any]
    live: pa.Array | None
    """From the deletion vector, whether each row is kept."""

    def batches(self) -> Iterator[pa.RecordBatch]:
        with _explained(self.uri), storage.open_input(self.uri) as stream:
            start = 0
            file = pq.ParquetFile(stream, coerce_int96_timestamp_unit="us")
            for stored in file.iter_batches(BATCH_ROWS):
                columns = _children(stored.to_struct_array(), self.fields, self.schema)
                for name, value in self.partition.items():
                    kind = self.schema.field(name).type
                    columns[name] = pa.repeat(pa.scalar(value, kind), len(stored))
                batch = pa.record_batch(list(columns.values()), self.schema)
                if self.live is not None:
                    live = self.live.slice(start, len(batch))
                    # The vector need not reach past the last deleted row.
                    rest = pa.repeat(True, len(batch) - len(live))
                    batch = batch.filter(pa.concat_arrays([live, rest]))
                start += len(stored)
                yield batch


def _children(stored: pa.Array, fields: list[dict[str, Any]], wanted: Any) -> dict[str, pa.Array]:
    """A struct's fields under their present names and types. Those added since are null."""
    found: dict[object, pa.Array] = {}
    for field, values in zip(stored.type, stored.flatten(), strict=True):
        found[field.name.casefold()] = values
        found[int((field.metadata or {}).get(b"PARQUET:field_id", -1))] = values
    children = {}
    for field, target in zip(fields, wanted, strict=True):
        mapping = field["metadata"]
        by_name = found.get(mapping.get(PHYSICAL_NAME, field["name"]).casefold())
        values = found.get(mapping.get(FIELD_ID)) if by_name is None else by_name
        children[target.name] = (
            pa.nulls(len(stored), target.type)
            if values is None
            else _conformed(values, field["type"], target.type)
        )
    return children


def _conformed(stored: pa.Array, declared: Any, kind: pa.DataType) -> pa.Array:
    if isinstance(declared, str):
        return stored.cast(kind)
    missing = stored.is_null()
    if declared["type"] == "struct":
        children = _children(stored, declared["fields"], kind).values()
        return pa.StructArray.from_arrays(list(children), fields=list(kind), mask=missing)
    if declared["type"] == "array":
        items = _conformed(stored.values, declared["elementType"], kind.value_type)
        return pa.ListArray.from_arrays(stored.offsets, items, kind, mask=missing)
    keys = _conformed(stored.keys, declared["keyType"], kind.key_type)
    items = _conformed(stored.items, declared["valueType"], kind.item_type)
    return pa.MapArray.from_arrays(stored.offsets, keys, items, kind, mask=missing)


def _field(files: pa.Table, group: str, name: str) -> pa.ChunkedArray | None:
    if group not in files.schema.names or files[group].type.get_field_index(name) < 0:
        return None
    return pc.struct_field(files[group], [name])


def _file_name(path: str) -> str:
    """Writers give each data file a name of its own, whatever its folder."""
    return unquote(path.rpartition("/")[2])


def _predicate(column: str, ranges: list[tuple[Any, Any]] | None) -> str | None:
    name = '"{}"'.format(column.replace('"', '""'))
    literals = ([v if type(v) is int else f"'{v}'" for v in bounds] for bounds in ranges or ())
    return " OR ".join(f"({name} >= {low} AND {name} < {end})" for low, end in literals) or None


def _storage_options(uri: str) -> dict[str, str] | None:
    if not storage.is_s3(uri):
        return None
    from avf.storage.s3 import client_settings

    found = client_settings(uri)
    options = {
        "aws_region": found.region,
        "aws_endpoint_url": found.endpoint,
        "aws_access_key_id": found.access_key,
        "aws_secret_access_key": found.secret_key,
        "aws_session_token": found.token,
        "aws_allow_http": "true",
    }
    return {name: value for name, value in options.items() if value}


@contextmanager
def _explained(uri: str) -> Iterator[None]:
    try:
        yield
    except (DeltaError, OSError, pa.ArrowException) as error:
        cause = " ".join(str(error).split())[:400]
        if isinstance(error, DeltaProtocolError) or "unsupported" in cause.lower():
            raise SettingError(f"{uri}: this Delta Lake table cannot be read: {cause}") from None
        raise StorageError(f"{uri}: {cause}") from None
