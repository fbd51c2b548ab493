"""Summaries and models as bytes: a zip of JSON and compressed arrays, with no pickle or code."""

import dataclasses
import io
import json
import zipfile
import zlib
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from avf.errors import DataError
from avf.migrations import FORMAT_VERSION, migrate

Stored = TypeVar("Stored")
NOT_SAVED = {"saved": False}
"""As the metadata of a field that has a default, leaves the field out of the file."""

_CLASSES: dict[str, type] = {}
_TAGS: dict[type, str] = {}


def stored(tag: str) -> Callable[[type[Stored]], type[Stored]]:
    """Let a dataclass be saved under a tag. The tag and the fields' names are the format.

    A new field needs a default. Any other change needs a step in `avf.migrations`.
    """

    def register(cls: type[Stored]) -> type[Stored]:
        if tag in _CLASSES:
            raise TypeError(f"{_CLASSES[tag].__name__} already has the tag {tag!r}")
        _CLASSES[tag], _TAGS[cls] = cls, tag
        return cls

    return register


def dumps(value: object) -> bytes:
    arrays = io.BytesIO()
    tree = {"format_version": FORMAT_VERSION, "value": _to_json(value, arrays)}
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w") as archive:
        text = json.dumps(tree, separators=(",", ":"))
        archive.writestr(zipfile.ZipInfo("tree.json"), text, zipfile.ZIP_DEFLATED)
        packed = pa.Codec("zstd", 3).compress(arrays.getbuffer(), asbytes=True)
        archive.writestr(zipfile.ZipInfo("arrays.zst"), packed)
    return result.getvalue()


def loads(content: bytes, expected: type[Stored]) -> Stored:
    wrong = DataError(f"not a saved AVF {expected.__name__.lower()}, or a damaged one")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            tree = json.loads(archive.read("tree.json"))
            version = tree["format_version"]
            if version > FORMAT_VERSION:
                raise DataError("saved by a newer version of avf-pipeline; upgrade to read it")
            value = _from_json(migrate(tree["value"], version), _read_arrays(archive, version))
    except (zipfile.BadZipFile, zlib.error, OSError, KeyError, TypeError, ValueError) as error:
        raise wrong from error
    if not isinstance(value, expected):
        raise wrong
    return value


def _read_arrays(archive: zipfile.ZipFile, version: int) -> memoryview:
    if version == 1:
        return memoryview(archive.read("arrays"))
    packed = pa.py_buffer(archive.read("arrays.zst"))
    return memoryview(pa.input_stream(packed, compression="zstd").read())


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
    if type(value) not in _TAGS:
        raise TypeError(f"{type(value).__name__} is not marked @stored")
    names = [f.name for f in dataclasses.fields(value) if f.metadata != NOT_SAVED]
    fields = {name: _to_json(getattr(value, name), arrays) for name in names}
    return {"tag": _TAGS[type(value)], "fields": fields}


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
        case {"tag": tag, "fields": fields}:
            return _CLASSES[tag](**{key: _from_json(item, arrays) for key, item in fields.items()})
    return tree


def _ipc(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()
