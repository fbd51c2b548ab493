"""One file, or a byte range of one, as a format's `read` function sees it."""

import codecs
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa

from avf import storage
from avf.errors import DataError, StorageError
from avf_pipeline.settings.formats import FORMATS, NOT_READ, Format, format_named, format_of
from avf_pipeline.settings.read import ReadSettings
from avf_pipeline.sources.files.compression import unpack
from avf_pipeline.sources.files.hive import Constants
from avf_pipeline.sources.files.limits import MAX_ROW_BYTES, MB, Unreadable

BLOCK_BYTES = 2 * MB
COLUMNS_PER_BLOCK = 300
START_BYTES = 512
UTF32_MARKS = (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)
SAMPLE_BYTES = MB // 4


class Span(NamedTuple):
    """The rows of a file that begin in a range of its bytes."""

    file: int
    uri: str
    name: str
    size: int
    start: int
    stop: int
    constants: Constants = ()


class Reject(NamedTuple):
    position: int
    """Its place among the rows of its batch, rejected ones included."""
    line: int
    """Counted from 1 at the start of its span."""
    cause: str
    text: str


class Batch(NamedTuple):
    table: pa.Table
    """Flat. A column holds text as it was written, or numbers, booleans, dates or timestamps."""
    rejects: list[Reject]


class Block(NamedTuple):
    """Whole lines, in UTF-8."""

    data: bytes
    line: int
    """The number of the first."""
    lines: int
    last: bool


class BadCut(Exception):
    """The span ends inside a quoted cell, so the file has to be read in one go."""


@dataclass
class Source:
    span: Span
    settings: ReadSettings
    stream: IO[bytes]
    """Unpacked. It can seek only where the file is not compressed."""
    format: Format
    memo: dict[Any, Any]
    """Shared by the files of one piece of work, which are mostly alike."""
    notices: set[str] = field(default_factory=set)
    lines: int = 0
    """How many lines of text the span has given."""
    columns: int = 0
    """Each costs time in every block, so a wide table is read in larger blocks."""

    def blocks(self, row_start: Callable[[bytes], int] = lambda _lines: 0) -> Iterator[Block]:
        """The span's text. `row_start` gives the offset of the first row to begin in some lines."""
        start, stop = (self._cut(at, row_start) for at in (self.span.start, self.span.stop))
        if self.stream.seekable():
            self.stream.seek(start or 0)
        if start is not None:
            yield from self._blocks(None if stop is None else stop - start)

    def head(self) -> bytes:
        """The first lines of the file, for a span that begins further on."""
        self.stream.seek(0)
        data = self.stream.read(BLOCK_BYTES)
        return data[: data.rfind(b"\n") + 1].replace(codecs.BOM_UTF8, b"")

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        if self.stream.seekable():
            yield self.stream
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(self.stream, copy, BLOCK_BYTES)
            copy.seek(0)
            yield copy

    def _cut(self, at: int, row_start: Callable[[bytes], int]) -> int | None:
        """Where the first row after a byte begins. Both neighbours of a cut work it out alike."""
        if at == 0:
            return 0
        if at >= self.span.size:
            return None
        self.stream.seek(at)
        while data := self.stream.read(SAMPLE_BYTES):
            if line := data.find(b"\n") + 1:
                return at + line + row_start(data[line:])
            at += len(data)
        return None

    def _blocks(self, length: int | None) -> Iterator[Block]:
        held, rest = b"", b""
        for data in self._utf8(length):
            data = rest + data
            end = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
            rest = data[end:]
            if len(rest) > MAX_ROW_BYTES or (end > MAX_ROW_BYTES and _is_too_long(data)):
                raise Unreadable(f"a line is longer than the limit of {MAX_ROW_BYTES // MB} MB")
            if end:
                if held:
                    yield self._block(held, last=False)
                held = data[:end]
        if held or rest:
            yield self._block(held + rest + b"\n" * bool(rest), last=True)

    def _utf8(self, length: int | None) -> Iterator[bytes]:
        decoder = codecs.getincrementaldecoder(self.settings.encoding)()
        is_utf8, left = self.settings.encoding == "utf-8", length
        while data := self.stream.read(self._block_bytes(left)):
            left = left and left - len(data)
            if not (is_utf8 and data.isascii() and not decoder.getstate()[0]):
                # Files that were joined have a byte-order mark at each seam.
                data = decoder.decode(data).replace("\ufeff", "").encode()
            yield data
        decoder.decode(b"", final=True)

    def _block_bytes(self, left: int | None) -> int:
        size = min(BLOCK_BYTES * max(1, self.columns // COLUMNS_PER_BLOCK), MAX_ROW_BYTES)
        return size if left is None else min(left, size)

    def _block(self, data: bytes, last: bool) -> Block:
        lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == 10))
        if lines <= 1:
            lines = len(data.splitlines())
        self.lines += lines
        return Block(data, self.lines - lines + 1, lines, last)


@contextmanager
def open_source(span: Span, settings: ReadSettings, memo: dict[Any, Any]) -> Iterator[Source]:
    with naming(span.name, settings), ExitStack() as opened:
        stream = opened.enter_context(storage.open_input(span.uri))
        if span.size <= BLOCK_BYTES:
            # One request, where each look at the start of a file on S3 would cost another.
            stream = pa.BufferReader(stream.read())
        start = stream.read(START_BYTES)
        stream.seek(0)
        content, member = unpack(stream, start)
        if content is not stream:
            start = opened.enter_context(content).peek(START_BYTES)[:START_BYTES]  # type: ignore[attr-defined]
        _refuse_other_formats(start, settings)
        found = (
            format_named(settings.format)
            if settings.format
            else format_of(member or span.name, start.removeprefix(codecs.BOM_UTF8).lstrip())
        )
        yield Source(span, settings, content, found, memo)


def _is_too_long(lines: bytes) -> bool:
    """Only the first line can be, since the others came in one block."""
    return all(lines.find(end, 0, MAX_ROW_BYTES + 1) < 0 for end in (b"\n", b"\r"))


def _refuse_other_formats(start: bytes, settings: ReadSettings) -> None:
    what = next((name for magic, name in NOT_READ.items() if start.startswith(magic)), None)
    is_read = any(start.startswith(known.signatures) for known in FORMATS)
    # Text in UTF-16 has zero bytes too, but not three in a row.
    is_binary = b"\0\0\0" in start and start.strip(b"\0") and not is_read
    if what or (is_binary and settings.encoding == "utf-8" and not start.startswith(UTF32_MARKS)):
        names = ", ".join(known.name for known in FORMATS)
        raise Unreadable(f"it is {what or 'a binary file'}, and the formats read are {names}")


@contextmanager
def naming(name: str, settings: ReadSettings) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise DataError(f"{name}: {error}") from None
    except UnicodeError:
        raise DataError(f"{name}: {not_text(settings)}") from None
    except MemoryError:
        raise DataError(f"{name}: there is not enough memory to read it") from None
    except OSError as error:
        raise StorageError(f"{name}: {error.strerror or error}") from error


def not_text(settings: ReadSettings) -> Unreadable:
    return Unreadable(
        f"it is not {settings.encoding} text. Set encoding (--encoding): cp1252 for CSV from Excel"
        " on Windows, utf-16 for its Unicode text"
    )
