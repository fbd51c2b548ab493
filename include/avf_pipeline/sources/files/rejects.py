"""Rows that were set aside: kept with their file, line and cause, and counted against a limit."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple

from avf import storage
from avf.errors import DataError
from avf.options import ROW
from avf.results import MASK
from avf_pipeline.outcome import RejectedRow
from avf_pipeline.settings.read import ReadSettings
from avf_pipeline.spreadsheet import write_csv

SHOWN = 20
DEFAULT_SHARE = 0.01
FEW = 5
"""By default, so many may be set aside from a small table too, if they are not most of it."""


class SetAside(NamedTuple):
    position: int
    """Among the rows of its chunk."""
    file: int
    span_start: int
    line: int
    """Counted from the start of its span."""
    cause: str
    text: str


def write_rejects(rows: list[SetAside], uri: str, masked: bool) -> str:
    """A chunk's own list, until the lines and rows before it have been counted."""
    kept = [row._replace(text=MASK) for row in rows] if masked else rows
    storage.write_bytes(uri, json.dumps(kept).encode())
    return uri


def gather_rejects(
    chunks: Mapping[str, int],
    names: Sequence[str],
    lines_before: Mapping[tuple[int, int], int],
    uri: str,
) -> list[RejectedRow]:
    """Write one CSV file from the chunks' lists, each given with its first row."""

    def rows() -> Iterator[tuple[int, str, int, str, str]]:
        for chunk, first_row in chunks.items():
            for row in map(SetAside._make, json.loads(storage.read_bytes(chunk) or b"")):
                line = lines_before[row.file, row.span_start] + row.line
                yield first_row + row.position, names[row.file], line, row.cause, row.text
            storage.delete(chunk)

    remaining = rows()
    first = list(islice(remaining, SHOWN))
    write_csv(uri, [ROW, "file", "line", "cause", "text"], chain(first, remaining))
    return [RejectedRow(file=file, line=line, cause=cause) for _, file, line, cause, _ in first]


def check_rejected(
    rejected: int, received: int, first: RejectedRow, settings: ReadSettings
) -> None:
    """`rejected` leaves out the totals, units and notes, which never were rows of the table."""
    allowed = max(DEFAULT_SHARE * received, min(FEW, received / 2))
    if settings.max_rejected is not None:
        allowed = settings.max_rejected * received
    if rejected > allowed:
        counts = re.fullmatch(r"(\d+) fields?, where the table has (\d+)", first.cause)
        is_short = counts and int(counts[1]) < int(counts[2])
        hint = ". If rows may end early, set short_rows (--short-rows)" if is_short else ""
        raise DataError(
            f"{rejected:,} of {received:,} rows could not be read, which is more than max_rejected"
            f" (--max-rejected) allows. The first is {first.file}, line {first.line:,}:"
            f" {first.cause}{hint}"
        )
