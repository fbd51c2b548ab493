"""JSON Lines, or one array or object. Nested fields become dotted columns, and lists text."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from avf_pipeline.sources.files.cells.plain import LARGE
from avf_pipeline.sources.files.formats.columns import PYTHON_TYPES, as_column, flat_table
from avf_pipeline.sources.files.formats.json_tables import find_rows
from avf_pipeline.sources.files.limits import MAX_JSON_DOCUMENT_BYTES, MAX_NESTING, MB, Unreadable
from avf_pipeline.sources.files.names import check_width, tidy
from avf_pipeline.sources.files.source import Batch, Reject, Source, not_text

BATCH_CELLS = 250_000
ARROW_CELLS = 10_000_000
DOCUMENT = re.compile(rb"\s*(\[|\{[ \t]*[\r\n]\s*\")")
"""An array, or an object laid out over several lines."""
UNFINISHED = re.compile(rb"\s*\{[^\r\n]*?(?:[\[{,][ \t]*[\r\n]|[\r\n]\s*[,\]}\"])")
"""An object that goes on after its first line."""
LINES_NAME = re.compile(r"\.(jsonl|ndjson)\b", re.I)
TOO_DEEP = f"it is nested deeper than the limit of {MAX_NESTING} levels"


def read(source: Source) -> Iterator[Batch]:
    """Python reads a block and learns its fields; Arrow reads all the blocks that keep to them."""
    blocks = source.blocks()
    for block in blocks:
        if block.line == 1 and not source.span.start:
            if b"\0" in block.data[:64]:
                raise not_text(source.settings)
            is_one_line = (
                block.last and block.lines == 1 and LINES_NAME.search(source.span.name) is None
            )
            if is_one_line or is_document(block.data, source.span.name):
                data = chain([block.data], (rest.data for rest in blocks))
                yield from _document(data, source)
                return
        known = source.memo.get(__name__) or _fields(block.data[: MB // 16].splitlines()[:50])
        table = _by_arrow(block.data, block.lines, known)
        if table is None:
            lines = block.data.splitlines()
            yield from read_lines(lines, block.line)
            # Lists and mixed types would make Arrow fail again, so it is worth no more than a try.
            known = _fields(lines[:: max(1, len(lines) // 200)])
        else:
            yield Batch(table, [])
        source.memo[__name__] = known


def is_document(start: bytes, name: str) -> bool:
    """Whether a file is one JSON value over several lines, and not a value on each."""
    return bool(DOCUMENT.match(start) or (UNFINISHED.match(start) and not LINES_NAME.search(name)))


def read_lines(lines: Iterable[bytes], first_line: int = 1) -> Iterator[Batch]:
    filled = ((number, line) for number, line in enumerate(lines, first_line) if line.strip())
    return _batches((number, line, _loads(line)) for number, line in filled)


def _fraction(text: str) -> float | str:
    """One that a float would round stays text, for the rules of text to read exactly."""
    number = float(text)
    return text if abs(number) >= LARGE and repr(number) != text else number


_DECODER = json.JSONDecoder(parse_float=_fraction)


def _loads(line: bytes) -> Any:
    try:
        return _DECODER.decode(line.decode())
    except RecursionError:
        return Unreadable(TOO_DEEP)
    except ValueError as error:
        return Unreadable(f"not JSON ({getattr(error, 'msg', 'unreadable text')})")


def _document(blocks: Iterable[bytes], source: Source) -> Iterator[Batch]:
    data = bytearray()
    for block in blocks:
        data += block
        if len(data) > MAX_JSON_DOCUMENT_BYTES:
            limit = f"the limit of {MAX_JSON_DOCUMENT_BYTES // MB} MB for one JSON document"
            raise Unreadable(f"it is larger than {limit}: write JSON Lines instead")
    values = _loads(bytes(data))
    if isinstance(values, Unreadable):
        raise values
    values = find_rows(values, source.settings.records, source.notices)
    return _batches((number, None, value) for number, value in enumerate(values, 1))


def _batches(values: Iterable[tuple[int, bytes | None, Any]]) -> Iterator[Batch]:
    rows: list[dict[str, Any]] = []
    rejects: list[Reject] = []
    names: dict[str, Any] = {}
    for number, line, value in values:
        try:
            rows.append(_flat_row(value))
        except Unreadable as cause:
            text = json.dumps(value) if line is None else line.decode(errors="replace")
            rejects.append(Reject(len(rows) + len(rejects), number, str(cause), text))
            continue
        names |= rows[-1]
        check_width(len(names))
        if len(rows) * len(names) > BATCH_CELLS:
            yield Batch(_table(rows, names), rejects)
            rows, rejects, names = [], [], {}
    yield Batch(_table(rows, names), rejects)


def _flat_row(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise value if isinstance(value, Unreadable) else Unreadable("not a JSON object")
    if dict not in map(type, value.values()):
        return value
    row: dict[str, Any] = {}
    _flatten(value, "", row, 1)
    return row or dict.fromkeys(value)


def _flatten(fields: dict[str, Any], prefix: str, row: dict[str, Any], depth: int) -> None:
    if depth > MAX_NESTING:
        raise Unreadable(TOO_DEEP)
    for key, value in fields.items():
        if type(value) is dict:
            _flatten(value, f"{prefix}{key}.", row, depth + 1)
        elif row.setdefault(prefix + key, value) is not value:
            raise Unreadable(f"two fields are both named {prefix + key}")


def _table(rows: list[dict[str, Any]], names: Iterable[str]) -> pa.Table:
    # Rows with no field still need a column to be counted by. Being unnamed, it is dropped later.
    names = list(names) or [""]
    columns = [as_column([row.get(name) for row in rows]) for name in names]
    return pa.table(columns, names=tidy(tuple(names))[0])


def _fields(lines: list[bytes]) -> pa.StructType | None:
    return _struct([value for value in map(_loads, lines) if type(value) is dict], 1)


def _struct(objects: list[dict[str, Any]], depth: int) -> pa.StructType | None:
    """None where Arrow would not read the fields as Python does."""
    values: dict[str, list[Any]] = {}
    for fields in objects:
        for key, value in fields.items():
            values.setdefault(key, []).extend([] if value is None else [value])
    types = {}
    for key, found in values.items():
        kinds = frozenset(map(type, found))
        is_struct = kinds == {dict} and depth < MAX_NESTING
        types[key] = _struct(found, depth + 1) if is_struct else PYTHON_TYPES.get(kinds)
    is_usable = 0 < len(types) <= 2_000 and all(kind is not None for kind in types.values())
    return pa.struct(types) if is_usable else None


def _by_arrow(data: bytes, lines: int, fields: pa.StructType | None) -> pa.Table | None:
    from pyarrow import json as arrow_json

    # Arrow sizes every column for every line, and takes a line of `null` for a row.
    if fields is None or not data.startswith(b"{") or lines * len(fields) > ARROW_CELLS:
        return None
    if b"\nn" in data:
        return None
    try:
        table = flat_table(
            arrow_json.read_json(
                pa.BufferReader(data),
                arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1),
                arrow_json.ParseOptions(pa.schema(fields), unexpected_field_behavior="error"),
            )
        )
    except (pa.ArrowInvalid, Unreadable):
        return None
    floats = (column for column in table.columns if column.type == pa.float64())
    is_exact = all((pc.max(pc.abs(column)).as_py() or 0) < LARGE for column in floats)
    if len(table) != lines or not is_exact:
        return None
    # The fields may have been learnt from another file.
    is_absent = [
        column.null_count == lines and f'{name.rpartition(".")[2]}"'.encode() not in data
        for name, column in zip(table.column_names, table.columns, strict=True)
    ]
    present = [place for place, absent in enumerate(is_absent) if not absent]
    return table.select(present) if present else None
