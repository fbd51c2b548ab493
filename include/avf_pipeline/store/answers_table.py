"""Answered rows are stored as text, since a column's type may differ from one day to the next."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from avf.options import STRAY_PREFIX
from avf.table.values import plain_type


def typed_table(rows: Sequence[Mapping[str, str]], schema: pa.Schema) -> pa.Table:
    """As in a day's own table, a cell that does not fit its type goes to the stray column."""
    columns = {}
    for field in schema:
        if not field.name.startswith(STRAY_PREFIX):
            texts = [row.get(field.name) for row in rows]
            columns[field.name] = typed = _typed(texts, plain_type(field.type))
            unfit = typed.is_null().to_pylist()
            strays = [text if stray else None for text, stray in zip(texts, unfit, strict=True)]
            columns[STRAY_PREFIX + field.name] = pa.array(strays, pa.string())
    return pa.table({name: columns[name] for name in schema.names})


def _typed(texts: list[str | None], kind: pa.DataType) -> pa.Array:
    try:
        if pa.types.is_time(kind):  # Arrow parses a time only as part of a timestamp.
            stamps = [text and f"1970-01-01 {text}" for text in texts]
            return pa.array(stamps, pa.string()).cast(pa.timestamp(kind.unit)).cast(kind)
        return pa.array(texts, pa.string()).cast(kind)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        if len(texts) <= 1:
            return pa.nulls(len(texts), kind)
        half = len(texts) // 2
        return pa.concat_arrays([_typed(texts[:half], kind), _typed(texts[half:], kind)])
