"""Messages that each hold one JSON object, read by the rules for files."""

from typing import NamedTuple

import pyarrow as pa

from avf.table.values import plain_type
from avf_pipeline.settings.read import ReadSettings
from avf_pipeline.sources.files.cells.decide import decide
from avf_pipeline.sources.files.chunk import RawColumns
from avf_pipeline.sources.files.formats.json_lines import read_lines
from avf_pipeline.sources.files.limits import MAX_ROW_BYTES, MB, Unreadable


class RejectedRecord(NamedTuple):
    position: int
    """Its index among the messages."""
    cause: str


def read_json_records(
    lines: pa.Array | pa.ChunkedArray, settings: ReadSettings
) -> tuple[pa.Table, list[RejectedRecord]]:
    """A row for each message that is not rejected, in order. No message can raise an error.

    A date or number that nothing in this batch settles is missing, with its text among the strays.
    """
    tables: list[pa.Table] = []
    rejects: list[RejectedRecord] = []
    _read(lines.cast(pa.large_binary()).to_pylist(), 0, tables, rejects)
    if not tables:
        return pa.table({}), sorted(rejects)
    chunk = RawColumns(tables, settings)
    table = chunk.table(decide(chunk.evidence, settings))
    plain = pa.schema([(field.name, plain_type(field.type)) for field in table.schema])
    return table.cast(plain), sorted(rejects)


def _read(
    messages: list[bytes | None], first: int, tables: list[pa.Table], rejects: list[RejectedRecord]
) -> None:
    """What would refuse a whole file rejects one message here: halving finds which."""
    try:
        batches = list(read_lines(map(_checked, messages), first))
    except (Unreadable, UnicodeError) as cause:
        if len(messages) == 1:
            rejects.append(RejectedRecord(first, str(cause)))
            return
        half = len(messages) // 2
        _read(messages[:half], first, tables, rejects)
        _read(messages[half:], first + half, tables, rejects)
        return
    tables += [batch.table for batch in batches if len(batch.table)]
    rejects += [RejectedRecord(row.line, row.cause) for batch in batches for row in batch.rejects]


def _checked(message: bytes | None) -> bytes:
    if message and len(message) > MAX_ROW_BYTES:
        raise Unreadable(f"it is longer than the limit of {MAX_ROW_BYTES // MB} MB")
    return message if message and message.strip() else b"null"
