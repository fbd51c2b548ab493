"""Summaries and models as bytes: a zip of JSON and raw arrays, with no pickle and no code."""

import dataclasses
import io
import json
import zipfile
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from avf.errors import DataError

FORMAT_VERSION = 1
Stored = TypeVar("Stored")
_CLASSES: dict[str, type] = {}


def stored(cls: type[Stored]) -> type[Stored]:
    """Let a dataclass be saved. Its name and fields become part of the format."""
    _CLASSES[cls.__name__] = cls
    return cls


def dumps(value: object) -> bytes:
    arrays = io.BytesIO()
    tree = {"format_version": FORMAT_VERSION, "value": _to_json(value, arrays)}
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w") as archive:
        archive.writestr(zipfile.ZipInfo("tree.json"), json.dumps(tree))
        archive.writestr(zipfile.ZipInfo("arrays"), arrays.getvalue())
    return result.getvalue()


def loads(content: bytes, expected: type[Stored]) -> Stored:
    wrong = DataError(f"not a saved AVF {expected.__name__.lower()}, or a damaged one")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            tree = json.loads(archive.read("tree.json"))
            if tree["format_version"] > FORMAT_VERSION:
                raise DataError("saved by a newer version of avf-pipeline; upgrade to read it")
            value = _from_json(tree["value"], memoryview(archive.read("arrays")))
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError) as error:
        raise wrong from error
    if not isinstance(value, expected):
        raise wrong
    return value


def _to_json(value: Any, arrays: io.BytesIO) -> Any:
    def append(content: bytes | pa.Buffer) -> list[int]:
        arrays.write(bytes(-arrays.tell() % 8))
        return [arrays.tell(), arrays.tell() + arrays.write(content)]

    match value:
        case np.ndarray():
            return {"numpy": append(value.tobytes()), "type": value.dtype.str, "shape": value.shape}
        case np.generic():
            return value.item()
        case pa.Table():
            return {"table": append(_ipc(value))}
        case pa.Array():
            return {"array": append(_ipc(pa.Table.from_arrays([value], ["values"])))}
        case list():
            return [_to_json(item, arrays) for item in value]
        case tuple():
            return {"tuple": _to_json(list(value), arrays)}
        case dict():
            return {"dict": [[key, _to_json(item, arrays)] for key, item in value.items()]}
        case None | str() | int() | float():
            return value
    name = type(value).__name__
    if name not in _CLASSES:
        raise TypeError(f"{name} is not marked @stored")
    fields = {f.name: _to_json(getattr(value, f.name), arrays) for f in dataclasses.fields(value)}
    return {"class": name, "fields": fields}


def _from_json(tree: Any, arrays: memoryview) -> Any:
    match tree:
        case list():
            return [_from_json(item, arrays) for item in tree]
        case {"numpy": [start, end], "type": kind, "shape": shape}:
            return np.frombuffer(arrays[start:end], kind).reshape(shape)
        case {"table": [start, end]}:
            return pa.ipc.open_stream(arrays[start:end]).read_all()
        case {"array": [start, end]}:
            return pa.ipc.open_stream(arrays[start:end]).read_all()[0].combine_chunks()
        case {"tuple": items}:
            return tuple(_from_json(items, arrays))
        case {"dict": items}:
            return {key: _from_json(item, arrays) for key, item in items}
        case {"class": name, "fields": fields}:
            return _CLASSES[name](**{key: _from_json(item, arrays) for key, item in fields.items()})
    return tree


def _ipc(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="lz4" if table.nbytes > 1 << 16 else None)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return sink.getvalue()
