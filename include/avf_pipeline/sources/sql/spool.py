"""Batches held in a temporary file, until all are in and each column's type is known."""

import json
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa


class Spool:
    def __init__(self, batches: Iterable[pa.RecordBatch]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._stored: list[tuple[pa.Schema, int]] = []
        for batch in batches:
            self._stored.append((batch.schema, self._file.write(batch.serialize())))
        schemas = {schema for schema, _ in self._stored}
        self._schema = pa.schema(
            (fields[0].name, _common_type({field.type for field in fields}))
            for fields in zip(*schemas, strict=True)
        )

    def batches(self) -> Iterator[pa.RecordBatch]:
        """All with one schema. It can be called again once the last has been taken."""
        self._file.seek(0)
        for schema, size in self._stored:
            batch = pa.ipc.read_record_batch(self._file.read(size), schema)
            columns = list(map(_converted, batch.columns, self._schema.types))
            yield pa.record_batch(columns, self._schema)


def spelled(values: Sequence[Any]) -> pa.Array:
    """Values of mixed kinds, as SQLite allows in one column, or JSON: as text."""
    return pa.array([None if value is None else _text(value) for value in values], pa.string())


def _text(value: Any) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _common_type(kinds: set[pa.DataType]) -> pa.DataType:
    schemas = [pa.schema([("", kind)]) for kind in kinds]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.string()


def _converted(column: pa.Array, kind: pa.DataType) -> pa.Array:
    if column.type == kind:
        return column
    return spelled(column.to_pylist()) if kind == pa.string() else column.cast(kind, safe=False)
