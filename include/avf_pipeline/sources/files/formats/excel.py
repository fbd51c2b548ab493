"""One sheet of an Excel or OpenDocument workbook."""

import re
import zipfile
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import IO, Any

import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from avf_pipeline.sources.files.formats.columns import as_column
from avf_pipeline.sources.files.formats.layout import (
    FOOTNOTE,
    MAX_NOTE_ROWS,
    SAMPLE_ROWS,
    TOTAL,
    Layout,
    find_layout,
)
from avf_pipeline.sources.files.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES, MB, Unreadable
from avf_pipeline.sources.files.source import Batch, Reject, Source

BATCH_CELLS = 1_000_000
DIMENSION = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
FILLED_CELL = re.compile(rb' r="([A-Z]+)(\d+)"[^<>/]*>\s*<(?:\w+:)?(?:v|is|f)\b')


def read(source: Source) -> Iterator[Batch]:
    with source.seekable() as stream:
        try:
            _check_size(stream)
            stream.seek(0)
            sheet = _sheet(CalamineWorkbook.from_filelike(stream), source)
        except (CalamineError, zipfile.BadZipFile) as error:
            raise Unreadable(f"the workbook is locked, cut short or corrupt ({error})") from None
    if sheet is None or sheet.start is None:
        return
    skipped = source.settings.skip_rows or 0
    rows = islice(_numbered_rows(sheet), skipped, None)
    sample = list(islice((row for row in rows if any(_texts(row[1]))), SAMPLE_ROWS))
    layout = find_layout([_texts(cells) for _, cells in sample], source.settings)
    if layout is not None:
        source.notices.update(layout.notices)
        notes: list[Reject] = []
        body = _without_notes(chain(sample[layout.top :], rows), layout, notes)
        yield from _batches(body, layout, source)
        yield Batch(pa.table({}), notes)


def _without_notes(
    rows: Iterator[tuple[int, list[Any]]], layout: Layout, notes: list[Reject]
) -> Iterator[tuple[int, list[Any]]]:
    """The table's rows. The notes below it go to `notes`."""
    tail: deque[tuple[int, list[Any]]] = deque()
    for row in rows:
        if tail and row[0] > tail[-1][0] + 1:
            tail.append((row[0] - 1, [None]))  # The sample has left out the blank rows.
        tail.append(row)
        while len(tail) > MAX_NOTE_ROWS:
            yield tail.popleft()
    texts = [_texts(cells) for _, cells in tail]
    end = len(tail) - layout.count_notes(texts)
    yield from islice(tail, end)
    for (number, _), (text, *_) in list(zip(tail, texts, strict=True))[end:]:
        if text:
            notes.append(Reject(len(notes), number, FOOTNOTE, text))


def _numbered_rows(sheet: CalamineSheet) -> Iterator[tuple[int, list[Any]]]:
    """The library gives the empty rows above the table, but not the empty columns left of it."""
    for number, row in enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True), 1):
        yield number, [cell.value if type(cell) is CellError else cell for cell in row]


def _texts(cells: list[Any]) -> list[str]:
    whole = (int(c) if type(c) is float and c.is_integer() else c for c in cells)
    return ["" if cell is None else str(cell).strip() for cell in whole]


def _batches(
    rows: Iterator[tuple[int, list[Any]]], layout: Layout, source: Source
) -> Iterator[Batch]:
    kept: list[list[Any]] = []
    rejects: list[Reject] = []
    totals = 0
    filled = (row for row in rows if not _is_skipped(row[1], layout, source))
    following = next(filled, None)
    while following:
        (number, cells), following = following, next(filled, None)
        totals += isinstance(cells[0], str) and bool(re.fullmatch(TOTAL, cells[0].strip()))
        is_last = following is None and totals == 1
        if (is_last or not kept) and (cause := layout.fault(_texts(cells), is_last)):
            rejects.append(Reject(len(kept) + len(rejects), number, cause, ",".join(_texts(cells))))
        else:
            kept.append(cells)
        if following is None or len(kept) * len(cells) >= BATCH_CELLS:
            columns = [as_column([row[place] for row in kept]) for place in range(len(cells))]
            yield Batch(pa.table(columns, names=layout.names), rejects)
            kept, rejects = [], []


def _is_skipped(cells: list[Any], layout: Layout, source: Source) -> bool:
    first = _texts(cells[:1])[0]
    if first and (first,) != (layout.header or ())[:1]:
        return False
    notice = layout.skips(_texts(cells))
    if notice and first:
        source.notices.add(notice)
    return notice is not None


def _sheet(workbook: CalamineWorkbook, source: Source) -> CalamineSheet | None:
    """The named sheet, or else the first with a table: notes on a cover sheet fill one column."""
    load = partial(workbook.get_sheet_by_name, load_merged_cells=False)
    if (wanted := source.settings.sheet) is not None:
        if wanted not in workbook.sheet_names:
            sheets = ", ".join(workbook.sheet_names)
            raise Unreadable(f"it has no sheet {wanted!r}: set sheet (--sheet) to one of {sheets}")
        return load(wanted)
    names = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    chosen = None
    for sheet in map(load, names):
        if sheet.height > 1 and (chosen is None or sheet.width > 1):
            chosen = sheet
            if sheet.width > 1:
                break
    if chosen is not None and len(names) > 1:
        source.notices.add(
            f"read only the sheet {chosen.name!r} of {len(names)} (the sheet setting picks another)"
        )
    return chosen


def _check_size(stream: IO[bytes]) -> None:
    """The library holds a sheet whole, with every empty cell up to the last one in use."""
    if not zipfile.is_zipfile(stream):
        return
    archive = zipfile.ZipFile(stream)
    if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
        raise Unreadable(f"it unpacks to more than the limit of {MAX_WORKBOOK_BYTES // MB:,} MB")
    for name in archive.namelist():
        stated = DIMENSION.search(archive.open(name).read(4096)) if "/worksheets/" in name else None
        # The stated size includes cells that only have a format.
        if stated and _cells_up_to(*stated.groups()) > MAX_SHEET_CELLS:
            column, row = _last_filled(archive.open(name))
            if _cells_up_to(column, row) > MAX_SHEET_CELLS:
                raise Unreadable(
                    f"a sheet reaches cell {(column + row).decode()}, past the limit of"
                    f" {MAX_SHEET_CELLS:,} cells: delete stray cells, or save it as CSV"
                )


def _cells_up_to(column: bytes, row: bytes) -> int:
    letters = enumerate(reversed(column))
    return int(row) * sum((letter - ord("A") + 1) * 26**place for place, letter in letters)


def _last_filled(sheet: IO[bytes]) -> tuple[bytes, bytes]:
    """The last column and row that hold a value, or the first that are past the limit."""
    column, row, data = b"A", b"1", b""
    while _cells_up_to(column, row) <= MAX_SHEET_CELLS and (block := sheet.read(MB)):
        data = data[-256:] + block
        if found := FILLED_CELL.findall(data):
            column = max(column, *{letters for letters, _ in found}, key=lambda c: (len(c), c))
            row = found[-1][1]
    return column, row
