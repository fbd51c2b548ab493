"""Users' files to typed, flat Parquet.

Each chunk is typed by its own cells and written at once. The evidence of all chunks then decides
each column's type, and the few chunks that went another way are written again.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import pyarrow as pa

from avf import storage
from avf.counting.roles import user_columns
from avf.errors import DataError, StorageError
from avf.options import STRAY_PREFIX
from avf.table.engine import Engine
from avf.table.rows import Part
from avf_pipeline.outcome import InputFile
from avf_pipeline.settings.read import ReadSettings
from avf_pipeline.sources.files import names, plan
from avf_pipeline.sources.files.cells.decide import Reading, decide
from avf_pipeline.sources.files.cells.evidence import TypeCounts
from avf_pipeline.sources.files.converted import Converted, pack
from avf_pipeline.sources.files.hive import Constants
from avf_pipeline.sources.files.in_place import use_in_place
from avf_pipeline.sources.files.notices import Columns, file_notices
from avf_pipeline.sources.files.piece import (
    ChunkReport,
    Piece,
    PieceReport,
    SpanReport,
    convert_piece,
)
from avf_pipeline.sources.files.rejects import check_rejected, gather_rejects
from avf_pipeline.sources.files.sensitive import found_in_cells, named_columns, sensitive_columns
from avf_pipeline.sources.files.source import Span


class SourceFile(NamedTuple):
    uri: str
    name: str
    """What messages show: the user's file, where `uri` is a copy of it."""
    constants: Constants = ()


def convert(
    files: Sequence[SourceFile],
    out: str,
    settings: ReadSettings,
    engine: Engine,
    *,
    in_place: bool = False,
    sensitive: Sequence[str] = (),
) -> Converted:
    """Write the files' rows under `out`. With `in_place`, clean Parquet is only referred to."""
    if not files:
        return Converted()
    if sensitive and settings.short_rows is None:
        # If the cell that a row lacks is not its last, a sensitive value lands in another column.
        settings = settings.model_copy(update={"short_rows": False})
    in_place = in_place and not any(storage.is_http(file.uri) for file in files)
    with _downloaded(files, out) as uris, _unchanging(uris, files) as spans:
        if in_place and (done := use_in_place(spans, settings, engine)):
            done.notices = mask(done, [done.arrow_schema.names], sensitive, engine)
            return done
        return _Conversion(spans, Piece([], out, settings, bool(sensitive)), engine).run(sensitive)


def mask(
    done: Converted,
    headers: Collection[Sequence[str]],
    secrets: Sequence[str],
    engine: Engine,
    by_row: bool = False,
) -> list[str]:
    """Set `done.sensitive`, given each file's columns. Returns the notices."""
    if not secrets or not done.parts:
        return []
    columns = user_columns(done.arrow_schema)
    named, renamed = sensitive_columns(headers, [s for s in secrets if named_columns(columns, s)])
    holding, apart = found_in_cells(done.rows(engine), secrets, by_row)
    causes = {
        "part of a sensitive column, or another spelling of one": {*named, *holding} - {*secrets},
        "it stands in rows that lack a sensitive column": {*renamed, *apart} - {*named, *holding},
    }
    masked = {*named, *renamed, *holding, *apart}
    done.sensitive = tuple(name for name in columns if name in masked)
    return [
        f"Masked {names.listed(also)} too: {cause}."
        for cause, found in causes.items()
        if (also := [name for name in columns if name in found])
    ]


@contextmanager
def _downloaded(files: Sequence[SourceFile], out: str) -> Iterator[list[str]]:
    """A server gives no byte ranges, so its files go where every worker can read them."""
    copies = {
        file.uri: storage.join(out, f"download-{number}")
        for number, file in enumerate(files)
        if storage.is_http(file.uri)
    }
    try:
        for uri, copy in copies.items():
            storage.copy(uri, copy)
        yield [copies.get(file.uri, file.uri) for file in files]
    finally:
        for copy in copies.values():
            storage.delete(copy)


@contextmanager
def _unchanging(uris: list[str], given: Sequence[SourceFile]) -> Iterator[list[Span]]:
    shown = [file.name for file in given]
    found = plan.stat_all(uris)
    if None in found:
        raise StorageError(f"{shown[found.index(None)]}: there is no such file")
    files = [file for file in found if file]
    try:
        yield [
            Span(n, f.uri, shown[n], f.size, 0, f.size, given[n].constants)
            for n, f in enumerate(files)
        ]
    except DataError:
        # A file that is still being written looks corrupt, but a retry may well succeed.
        plan.check_unchanged(files, shown)
        raise
    plan.check_unchanged(files, shown)


class _Conversion:
    def __init__(self, files: list[Span], template: Piece, engine: Engine) -> None:
        self.files, self.template, self.engine = files, template, engine
        self.settings = template.settings
        self.pieces: list[Piece] = []
        self.reports: list[PieceReport] = []

    def run(self, sensitive: Sequence[str]) -> Converted:
        notices = self._read()
        done = Converted(inputs=self._inputs())
        done.received = sum(file.rows for file in done.inputs)
        self._settle_rejects(done)
        if done.received == done.rejected:
            return done

        evidence: dict[str, TypeCounts] = defaultdict(TypeCounts)
        for first_row, chunk in self._chunks():
            for name, found in chunk.evidence.items():
                evidence[name].add(found, first_row)
        readings = _without_filler(decide(evidence, self.settings), evidence)
        notices += names.compare(self._headers(), readings)
        hidden = list(chain(*sensitive_columns(self._headers(), sensitive)))
        columns = Columns(evidence, readings, self.settings, hidden, done.inputs)
        columns.check_settled()
        self._rewrite(readings)

        strays = sum((Counter(chunk.strays) for _, chunk in self._chunks()), Counter[str]())
        in_order = {name: strays[name] for name in readings if name in strays}
        fields = [(name, reading.type) for name, reading in readings.items()]
        fields += [(STRAY_PREFIX + name, pa.string()) for name in in_order]
        done.packed_schema = pack(pa.schema(fields))
        done.parts = [
            Part(chunk.uri, first_row) for first_row, chunk in self._chunks() if chunk.uri
        ]
        by_row = any(report.format == "jsonl" for report in self._spans())
        notices += mask(done, self._headers(), sensitive, self.engine, by_row)
        columns = replace(columns, sensitive=[*hidden, *done.sensitive])
        done.notices = [*file_notices(self._spans()), *notices, *columns.notices(in_order)]
        return done

    def _read(self) -> list[str]:
        """The first pass. It is repeated for a bad cut, and for names that differ in case."""
        whole: set[int] = set()
        self._read_pieces(whole)
        pairs = zip(self.pieces, self.reports, strict=True)
        if whole := {piece.spans[0].file for piece, report in pairs if report.bad_cut}:
            self._read_pieces(whole)
        if respellings := names.respellings(self._headers()):
            self.template = replace(self.template, respellings=respellings)
            self._read_pieces(whole)
            return [f"Matched {names.listed(list(respellings))} whatever the letter case."]
        return []

    def _read_pieces(self, whole: set[int]) -> None:
        for _, chunk in self._chunks():
            for uri in filter(None, (chunk.uri, chunk.rejects_uri)):
                storage.delete(uri)
        shares = plan.share_out(self.files, self.settings, whole)
        self.pieces = [replace(self.template, spans=spans) for spans in shares]
        self.reports = self._map(self.pieces, "Reading")

    def _rewrite(self, final: dict[str, Reading]) -> None:
        again = []
        for piece, report in zip(self.pieces, self.reports, strict=True):
            only = frozenset(n for n, chunk in report.chunks.items() if not _serves(chunk, final))
            if only:
                again.append((replace(piece, readings=final, only=only), report))
        redone = self._map([piece for piece, _ in again], "Retyping")
        for (_, report), new in zip(again, redone, strict=True):
            report.chunks.update(new.chunks)

    def _map(self, pieces: list[Piece], title: str) -> list[PieceReport]:
        if len(pieces) > 1:
            return self.engine.map(convert_piece, pieces, title)
        return [convert_piece(replace(piece, is_alone=True)) for piece in pieces]

    def _settle_rejects(self, done: Converted) -> None:
        lists = {chunk.rejects_uri: row for row, chunk in self._chunks() if chunk.rejects_uri}
        if not lists:
            return
        lines_before, lines = {}, Counter[int]()
        for report in self._spans():
            lines_before[report.span.file, report.span.start] = lines[report.span.file]
            lines[report.span.file] += report.lines
        uri = done.rejected_uri = storage.join(self.template.out, "rejected.csv")
        done.rejected = sum(chunk.rejected for _, chunk in self._chunks())
        done.rejected_rows = gather_rejects(lists, [f.name for f in self.files], lines_before, uri)
        malformed = sum(chunk.malformed for _, chunk in self._chunks())
        check_rejected(malformed, done.received, done.rejected_rows[0], self.settings)

    def _spans(self) -> list[SpanReport]:
        return [span for report in self.reports for span in report.spans]

    def _chunks(self) -> Iterator[tuple[int, ChunkReport]]:
        """Each with the `avf_row` of its first row."""
        first_row = 0
        for report in self.reports:
            for chunk in report.chunks.values():
                yield first_row, chunk
                first_row += chunk.received

    def _inputs(self) -> list[InputFile]:
        rows = Counter[int]()
        for report in self._spans():
            rows[report.span.file] += report.rows
        inputs, first_row = [], 0
        for file in self.files:
            inputs.append(InputFile(name=file.name, first_row=first_row, rows=rows[file.file]))
            first_row += rows[file.file]
        return inputs

    def _headers(self) -> dict[names.Header, str]:
        """The different sets of columns, each with the first file that has it."""
        of_file: dict[int, dict[str, None]] = defaultdict(dict)
        for report in self._spans():
            of_file[report.span.file] |= dict.fromkeys(report.header)
        headers: dict[names.Header, str] = {}
        for file, header in of_file.items():
            if header:
                headers.setdefault(tuple(header), self.files[file].name)
        return headers


def _without_filler(
    readings: dict[str, Reading], evidence: dict[str, TypeCounts]
) -> dict[str, Reading]:
    """A separator at the end of each line makes a column with no name and no value."""
    parents = {name[:end] for name in readings for end, mark in enumerate(name) if mark == "."}
    return {
        name: reading
        for name, reading in readings.items()
        # A JSON field that is null where it is an object elsewhere is no column either.
        if reading.kind != "empty"
        or evidence[name].markers
        or not (names.UNNAMED.fullmatch(name) or name in parents)
    } or readings


def _serves(chunk: ChunkReport, final: dict[str, Reading]) -> bool:
    return all(
        name not in final or reading.serves_for(final[name], chunk.evidence[name])
        for name, reading in chunk.readings.items()
    )
