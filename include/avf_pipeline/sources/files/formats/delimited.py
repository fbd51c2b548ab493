"""CSV, TSV and aligned columns. Arrow reads each block, and `screening` those that need care."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from avf_pipeline.sources.files.formats.dialect import Dialect, find_dialect
from avf_pipeline.sources.files.formats.layout import (
    FOOTNOTE,
    MAX_NOTE_ROWS,
    SAMPLE_ROWS,
    TOTAL,
    Layout,
    find_layout,
)
from avf_pipeline.sources.files.formats.screening import Screen, is_well_quoted
from avf_pipeline.sources.files.limits import Unreadable
from avf_pipeline.sources.files.names import check_width
from avf_pipeline.sources.files.source import BadCut, Batch, Block, Reject, Source, not_text

LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)")
TOTALS_LINE = re.compile(rf'(?m)^"?{TOTAL}"? *[^\w ]'.encode())
SEPARATOR_HINT = re.compile(rb'"?sep=([ -~\t])"?[\r\n]')
MARKUP = re.compile(rb"\s*<(!doctype|html|\?xml)", re.I)
CUT_TRIES = 50
NOTE_BYTES = 16_384


@dataclass(frozen=True)
class Shape:
    dialect: Dialect
    layout: Layout
    top_lines: int
    """How many lines come before the data."""

    @property
    def empty(self) -> pa.Table:
        return pa.table({name: pa.nulls(0) for name in self.layout.names})

    def parse(self, data: bytes) -> pa.Table:
        read, parse, convert = self._options
        read.block_size = len(data) + 1
        return arrow_csv.read_csv(pa.BufferReader(data), read, parse, convert)

    def row_start(self, data: bytes) -> int:
        """A likely start of a row: a line break may also be inside a quoted cell."""
        lines = data.splitlines(keepends=True)
        for skipped in range(min(CUT_TRIES, len(lines))):
            text = (line.decode(errors="replace") for line in islice(lines, skipped, None))
            try:
                rows = list(islice(self.dialect.reader(text, strict=True), 3))
            except csv.Error:
                continue
            if all(len(row) == len(self.layout.names) for row in rows):
                return sum(map(len, lines[:skipped]))
        return 0

    def may_skip(self, table: pa.Table) -> bool:
        """Whether some row may be blank or repeat the header. Most tables need one column."""
        suspects, header = None, self.layout.header or ()
        if len(table) < SAMPLE_ROWS:
            cells = {(cell or "").strip() for cell in table[0].to_pylist()}
            if cells.isdisjoint(("", *header[:1])):
                return False
        for place, column in enumerate(table.itercolumns()):
            cells = pc.utf8_trim_whitespace(column if suspects is None else column.take(suspects))
            fitting = pc.is_in(cells, pa.array([None, "", *header[place : place + 1]]))
            found = pc.indices_nonzero(fitting)
            suspects = found if suspects is None else suspects.take(found)
            if not len(suspects):
                return False
        return True

    @cached_property
    def _options(self) -> tuple[arrow_csv.ReadOptions, ...]:
        return (
            arrow_csv.ReadOptions(use_threads=False, column_names=self.layout.names),
            arrow_csv.ParseOptions(
                delimiter=self.dialect.delimiter,
                quote_char=self.dialect.quote or False,
                newlines_in_values=True,
            ),
            arrow_csv.ConvertOptions(
                default_column_type=pa.string(),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )


def read(source: Source) -> Iterator[Batch]:
    span = source.span
    if span.stop - span.start < span.size:
        shape = _shape(source.head(), source)
        if shape is None:
            raise BadCut
        blocks = source.blocks(shape.row_start)
    else:
        blocks = source.blocks()
        first = next((block for block in blocks if not block.data.isspace()), None)
        shape = first and _shape(first.data, source)
        if first and not shape and not first.last:
            raise Unreadable("no table begins in its first 2 MB")
        if not first or not shape:
            return
        blocks = chain([first], blocks)
    source.notices.update(shape.layout.notices)
    source.columns = len(shape.layout.names)
    yield from _batches(blocks, shape, source)


def _batches(blocks: Iterator[Block], shape: Shape, source: Source) -> Iterator[Batch]:
    at_top, ends_file = source.span.start == 0, source.span.stop >= source.span.size
    open_row = b""
    notes: list[Reject] = []
    for data, line, lines, last in blocks:
        if at_top:
            top = sum(map(len, _first_lines(data, shape.top_lines)))
            data, line, lines = data[top:], line + shape.top_lines, lines - shape.top_lines
        if open_row:
            carried = len(open_row.splitlines())
            data, line, lines = open_row + data, line - carried, lines + carried
        data, open_row = shape.dialect.plain(data), b""
        is_end = last and ends_file
        if is_end:
            data, lines, notes = _without_notes(data, line, lines, shape)
        has_total = is_end and _may_end_in_total(data)
        needs_care = has_total or (at_top and shape.layout.units is not None)
        at_top = False
        if not data:
            continue
        if not needs_care and (table := _clean_table(data, lines, shape)) is not None:
            yield Batch(table, [])
            continue
        screen = Screen(shape.dialect, shape.layout, source.notices)
        kept, rejects, open_row = screen.sift(data, line, is_end, has_total)
        yield Batch(shape.parse(kept) if kept else shape.empty, rejects)
    if open_row:
        raise BadCut
    if notes:
        yield Batch(shape.empty, notes)


def _without_notes(
    data: bytes, line: int, lines: int, shape: Shape
) -> tuple[bytes, int, list[Reject]]:
    """The last block and its number of lines, less the notes below the table."""
    tail = data[-NOTE_BYTES:].splitlines(keepends=True)[len(data) > NOTE_BYTES :][-MAX_NOTE_ROWS:]
    rows: list[list[str]] = [next(shape.dialect.reader([text.decode()]), []) for text in tail]
    count = shape.layout.count_notes(rows)
    end = len(data) - sum(map(len, tail[len(tail) - count :]))
    # With a quote left open, they are the last lines of a cell.
    if not count or data.count(shape.dialect.quote.encode() or b"\0", 0, end) % 2:
        return data, lines, []
    found = [
        (line + lines + at, tail[at].decode().rstrip("\r\n"))
        for at in range(-count, 0)
        if "".join(rows[at]).strip()
    ]
    notes = [Reject(place, number, FOOTNOTE, text) for place, (number, text) in enumerate(found)]
    return data[:end], lines - count, notes


def _clean_table(data: bytes, lines: int, shape: Shape) -> pa.Table | None:
    try:
        table = shape.parse(data)
    except pa.ArrowInvalid:
        return None
    if table.num_columns == 1 and len(table) != lines:
        return None
    quote = shape.dialect.quote.encode()
    if quote and quote in data:
        # Arrow lets a stray quote swallow the lines after it. With a row a line, none did.
        is_plain = len(table) == lines and not (b"\\" in data and b"\\" + quote in data)
        doubtful = data[data.rfind(b"\n", 0, -1) + 1 :] if is_plain else data
        if not is_well_quoted(doubtful, shape.dialect):
            return None
    return None if shape.may_skip(table) else table


def _may_end_in_total(data: bytes) -> bool:
    """In a table where Total is one category among others, it comes more than once."""
    filled = data.rstrip(b"\r\n\t ,;|")
    last = max(filled.rfind(b"\n"), filled.rfind(b"\r")) + 1
    return bool(TOTALS_LINE.match(filled[last:])) and not TOTALS_LINE.search(filled, 0, last)


def _first_lines(data: bytes, count: int) -> list[bytes]:
    return [found[0] for found in islice(LINE.finditer(data), count)]


def _shape(data: bytes, source: Source) -> Shape | None:
    """Files that begin with the same header, as the many files of a day do, are looked at once."""
    first, *second = _first_lines(data, 2) or [b""]
    known: Shape | None = source.memo.get(first)
    if known and second:
        separator = known.dialect.separator.encode()
        if second[0].count(separator) == first.count(separator):
            return known
    shape = _find_shape(data, source)
    if shape and shape.top_lines == 1 and shape.layout.header and not shape.layout.units:
        source.memo[first] = shape
    return shape


def _find_shape(data: bytes, source: Source) -> Shape | None:
    settings = source.settings
    hint = SEPARATOR_HINT.match(data)
    skipped = settings.skip_rows or int(bool(hint))
    sample = b"".join(_first_lines(data, skipped + SAMPLE_ROWS)[skipped:])
    if not sample.strip():
        return None
    if 10 * sample.count(0, 0, 400) > min(400, len(sample)):
        raise not_text(settings)
    if MARKUP.match(sample):
        raise Unreadable("it is a web page or XML, not a table")
    dialect = find_dialect(sample.decode(), source.span.name, settings, hint and hint[1].decode())
    text = dialect.plain(sample).decode()
    reader = dialect.reader(io.StringIO(text, newline=""))
    grid, ends = [], [0]
    for row in reader:
        check_width(len(row))
        grid.append(row)
        ends.append(reader.line_num)
    layout = find_layout(grid, settings)
    return Shape(dialect, layout, skipped + ends[layout.top]) if layout else None
