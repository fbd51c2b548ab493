"""One piece of work: some small files or a span of a large one, read and written as Parquet."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from avf import storage
from avf.options import STRAY_PREFIX
from avf_pipeline.settings.read import ReadSettings
from avf_pipeline.sources.files.cells.decide import Reading, decide
from avf_pipeline.sources.files.cells.evidence import TypeCounts
from avf_pipeline.sources.files.chunk import RawColumns, write_part
from avf_pipeline.sources.files.formats import read_batches
from avf_pipeline.sources.files.formats.layout import FOOTNOTE, TOTALS, UNITS
from avf_pipeline.sources.files.hive import with_constants
from avf_pipeline.sources.files.limits import MB
from avf_pipeline.sources.files.names import Header, check_width
from avf_pipeline.sources.files.rejects import SetAside, write_rejects
from avf_pipeline.sources.files.source import BadCut, Batch, Span, naming, open_source

CHUNK_ROWS = 1 << 19
CHUNK_CELLS = 20_000_000
CHUNK_BYTES = 128 * MB


@dataclass(frozen=True)
class Piece:
    spans: list[Span]
    out: str
    settings: ReadSettings
    masked: bool
    respellings: Mapping[str, str] = field(default_factory=dict)
    readings: Mapping[str, Reading] | None = None
    """None on the first pass, when each chunk goes by its own evidence."""
    only: frozenset[int] | None = None
    """The chunks to write again on the second pass."""
    is_alone: bool = False
    """With no other piece to keep the cores busy, a chunk is written while the next is read."""


@dataclass
class SpanReport:
    span: Span
    rows: int = 0
    lines: int = 0
    header: Header = ()
    format: str = ""
    notices: set[str] = field(default_factory=set)


@dataclass
class ChunkReport:
    received: int
    rejected: int
    malformed: int
    """Those of the rejected rows that are no totals, units or notes."""
    uri: str | None = None
    rejects_uri: str | None = None
    evidence: dict[str, TypeCounts] = field(default_factory=dict)
    readings: dict[str, Reading] = field(default_factory=dict)
    strays: dict[str, int] = field(default_factory=dict)


@dataclass
class PieceReport:
    spans: list[SpanReport] = field(default_factory=list)
    chunks: dict[int, ChunkReport] = field(default_factory=dict)
    bad_cut: bool = False


@dataclass
class _Pending:
    tables: list[pa.Table] = field(default_factory=list)
    rejects: list[SetAside] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    rows: int = 0
    size: int = 0

    def add(self, batch: Batch, span: Span) -> None:
        self.rejects += [
            SetAside(self.rows + position, span.file, span.start, line, cause, text)
            for position, line, cause, text in batch.rejects
        ]
        self.rows += len(batch.table) + len(batch.rejects)
        self.size += batch.table.get_total_buffer_size()
        self.size += sum(len(reject.text) + 200 for reject in batch.rejects)
        if len(batch.table):
            self.tables.append(batch.table)
            self.names.update(batch.table.schema.names)

    @property
    def is_full(self) -> bool:
        cells = self.rows * len(self.names)
        return self.rows >= CHUNK_ROWS or cells >= CHUNK_CELLS or self.size >= CHUNK_BYTES


def convert_piece(piece: Piece) -> PieceReport:
    report = PieceReport()
    try:
        with naming(piece.spans[0].name, piece.settings):
            report.chunks = dict(_written(piece, _gathered(piece, report)))
    except BadCut:
        report.bad_cut = True
    return report


def _written(piece: Piece, chunks: Iterator[_Pending]) -> Iterator[tuple[int, ChunkReport]]:
    wanted = ((n, chunk) for n, chunk in enumerate(chunks) if piece.only is None or n in piece.only)
    if not piece.is_alone:
        yield from ((number, _write(piece, number, chunk)) for number, chunk in wanted)
        return
    with ThreadPoolExecutor(1) as writer:
        writing = None
        for number, chunk in wanted:
            if writing:
                yield writing[0], writing[1].result()
            writing = number, writer.submit(_write, piece, number, chunk)
        if writing:
            yield writing[0], writing[1].result()


def _gathered(piece: Piece, report: PieceReport) -> Iterator[_Pending]:
    pending = _Pending()
    memo: dict[Any, Any] = {}
    for span in piece.spans:
        report.spans.append(done := SpanReport(span))
        if not span.size:
            continue
        names: dict[str, None] = {}
        with open_source(span, piece.settings, memo) as source:
            for table, rejects in read_batches(source):
                if span.constants:
                    table = with_constants(table, span.constants)
                if piece.respellings:
                    table = table.rename_columns(
                        [piece.respellings.get(name, name) for name in table.schema.names]
                    )
                if len(table):
                    names |= dict.fromkeys(table.schema.names)
                done.rows += len(table) + len(rejects)
                pending.add(Batch(table, rejects), span)
                check_width(max(len(names), len(pending.names)))
                if pending.is_full:
                    yield pending
                    pending = _Pending()
        done.header, done.lines, done.notices = tuple(names), source.lines, source.notices
        done.format = source.format.name
    if pending.rows:
        yield pending


def _write(piece: Piece, number: int, pending: _Pending) -> ChunkReport:
    first = piece.spans[0]
    stem = storage.join(piece.out, f"part-{first.file:05}-{first.start:012}-{number:03}")
    malformed = sum(row.cause not in (UNITS, TOTALS, FOOTNOTE) for row in pending.rejects)
    report = ChunkReport(pending.rows, len(pending.rejects), malformed)
    row_numbers = None
    if pending.rejects:
        if piece.only is None:
            report.rejects_uri = write_rejects(pending.rejects, f"{stem}.rejects", piece.masked)
        row_numbers = np.delete(np.arange(pending.rows), [row.position for row in pending.rejects])
    if pending.tables:
        chunk = RawColumns(pending.tables, piece.settings)
        pending.tables.clear()
        report.evidence = chunk.evidence
        report.readings = dict(piece.readings or decide(chunk.evidence, piece.settings))
        table = chunk.table(report.readings)
        del chunk
        report.strays = {
            name.removeprefix(STRAY_PREFIX): len(table) - table[name].null_count
            for name in table.column_names
            if name.startswith(STRAY_PREFIX)
        }
        report.uri = f"{stem}.parquet"
        write_part(table, report.uri, row_numbers)
    return report
