"""Where the rows are in a JSON document that is one object."""

import re
from collections.abc import Iterator
from typing import Any

from avf_pipeline.sources.files.limits import Unreadable

ENVELOPES = ("data", "events", "records", "results", "rows", "value")
MANY_ROWS = 20
"""Under any other name, fewer may be the parts of one record, such as the lines of an order."""
MAX_DEPTH = 4
IDENTIFIER = re.compile(r"(?i:(.*[_ -])?id)|.*[a-z]I[dD]")
WHOLE = "."


def find_rows(document: Any, wanted: str | None, notices: set[str]) -> list[Any]:
    """`wanted` is the `records` setting: a dotted path, or "." for the object as one row."""
    if type(document) is list:
        return document
    if type(document) is not dict or wanted == WHOLE:
        return [document]
    tables = {".".join(path): rows for path, rows in _tables(document, ())}
    if wanted is not None:
        if wanted not in tables:
            raise Unreadable(f"it has no rows under {wanted!r}, which records (--records) names")
        return tables[wanted]
    enveloped = [path for path in tables if path.lower() in ENVELOPES]
    longest = max(tables, key=lambda path: len(tables[path]), default=None)
    if longest is None:
        return [document]
    path, count = enveloped[0] if enveloped else longest, len(tables[longest])
    if not enveloped and count < MANY_ROWS and path and [path] != list(document):
        if count > 1:
            notices.add(f"read as one row (the records setting can name {path!r} as the rows)")
        return [document]
    if path and not enveloped and any(map(IDENTIFIER.fullmatch, document)):
        raise Unreadable(
            f"it could be one row, or the {count:,} in {path!r}:"
            f" set records (--records) to {WHOLE!r} or {path!r}"
        )
    if path:
        notices.add(f"read the objects in {path!r} as rows, and no other field")
    return tables[path]


def _tables(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    if type(value) is list and set(map(type, value)) <= {dict}:
        yield path, value
    elif type(value) is dict and len(path) < MAX_DEPTH:
        if rows := _from_data_frame(value):
            yield path, rows
        else:
            for key, inner in value.items():
                yield from _tables(inner, (*path, key))


def _from_data_frame(table: dict[str, Any]) -> list[dict[str, Any]]:
    """The rows of the layouts that data frames write: split, by column or by index."""
    names, data = table.get("columns"), table.get("data")
    if type(names) is list and type(data) is list:
        if all(type(row) is list and len(row) == len(names) for row in data):
            return [dict(zip(map(str, names), row, strict=True)) for row in data]
        return []
    parts = list(table.values())
    if not parts or set(map(type, parts)) not in ({list}, {dict}):
        return []
    if type(parts[0]) is list:
        is_table = set(map(len, parts)) == {len(parts[0])} and len(parts[0]) >= MANY_ROWS
        if not is_table or dict in map(type, parts[0]):
            return []
        return [dict(zip(table, row, strict=True)) for row in zip(*parts, strict=True)]
    index = parts[0].keys()
    by_column = len(parts) > 1 and all(part.keys() == index for part in parts)
    if by_column and not _counts(table) and (_counts(index) or len(index) > len(parts)):
        table = {key: {name: part[key] for name, part in table.items()} for key in index}
    if _counts(table):
        return list(table.values())
    return [{"index": key} | row for key, row in table.items()] if len(table) >= MANY_ROWS else []


def _counts(keys: Any) -> bool:
    """Whether the keys only number the rows."""
    return all(key.isdecimal() and len(key) < 10 for key in keys)
