"""Sorts the lines of a doubtful block into rows to keep and rows to set aside."""

import csv
import io
import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avf_pipeline.sources.files.formats.dialect import Dialect
from avf_pipeline.sources.files.formats.layout import SHORT_ROWS, Layout
from avf_pipeline.sources.files.limits import MAX_ROW_BYTES
from avf_pipeline.sources.files.source import Reject

SHORT_BYTES = 8192
UNCLOSED = "a quote that is never closed"


class Record(NamedTuple):
    cells: list[str] | None
    """None where the quotes make no sense."""
    lines: int = 1
    is_open: bool = False
    """The text ran out inside a quoted cell."""


def is_well_quoted(data: bytes, dialect: Dialect) -> bool:
    cells = rf"(?:{_cell(dialect)}[{_escaped(dialect.delimiter)}\r\n])*"
    # Arrow's matcher is far faster, but compiles the pattern anew for each call.
    if len(data) < SHORT_BYTES:
        return bool(re.fullmatch(cells.encode(), data))
    return pc.match_substring_regex(pa.scalar(data, pa.binary()), rf"\A{cells}\z").as_py()


@dataclass(frozen=True)
class Screen:
    dialect: Dialect
    layout: Layout
    notices: set[str]

    def sift(
        self, data: bytes, line: int, is_end: bool, has_total: bool
    ) -> tuple[bytes, list[Reject], bytes]:
        """The good rows, the rejects, and the start of a row that goes on in the next block."""
        lines = data.splitlines(keepends=True)
        suspects, blank = self._suspects(lines)
        total = int(np.flatnonzero(~blank)[-1]) if has_total else -1
        suspects[[0, total]] = True
        kept: list[bytes] = []
        rejects: list[Reject] = []
        done = 0
        for at in map(int, np.flatnonzero(suspects)):
            if at < done:
                continue
            kept += lines[done:at]
            cells, count, is_open = self._record(lines, at)
            if is_open and not is_end and len(rest := b"".join(lines[at:])) <= MAX_ROW_BYTES:
                return b"".join(kept), rejects, rest
            done = at + count
            is_narrow = len(self.layout.names) == 1
            # In a single column, programs write a missing value as "".
            is_missing_value = is_narrow and cells == [""]
            if cells is not None and not is_missing_value and (notice := self.layout.skips(cells)):
                if len(cells) > 1 or (is_narrow and done < len(lines)):
                    self.notices.add(notice)
            elif cause := UNCLOSED if cells is None else self.layout.fault(cells, at == total):
                text = b"".join(lines[at:done]).decode().rstrip("\r\n")
                rejects.append(Reject(len(kept) + len(rejects), line + at, cause, text))
            else:
                assert cells is not None
                if absent := len(self.layout.names) - len(cells):
                    self.notices.add(SHORT_ROWS)
                self.dialect.writer(row := io.StringIO()).writerow(cells + [""] * absent)
                kept.append(row.getvalue().encode())
        return b"".join(kept + lines[done:]), rejects, b""

    def _suspects(self, lines: list[bytes]) -> tuple[np.ndarray, np.ndarray]:
        """Which lines are not plainly one good row, and which of those are blank."""
        text = pa.array(lines, pa.binary()).view(pa.string())
        delimiter, quote = _escaped(self.dialect.delimiter), self.dialect.quote

        def matching(pattern: str) -> np.ndarray:
            return pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False)

        blank = matching(rf"^[\s\p{{Z}}{delimiter}{quote}]*$")
        suspects, bare = blank.copy(), text
        if quote and pc.any(pc.match_substring(text, quote)).as_py():
            cell = _cell(self.dialect)
            suspects |= ~matching(rf"^(?:{cell}{delimiter})*{cell}[\r\n]*$")
            quoted = rf"(^|{delimiter})(?:{quote}[^{quote}]*{quote})+"
            bare = pc.replace_substring_regex(text, quoted, r"\1")
        fields = pc.count_substring(bare, self.dialect.delimiter).to_numpy() + 1
        suspects |= fields != len(self.layout.names)
        if self.layout.header:
            start = rf"[\s{quote}]*"
            suspects |= matching(f"^{start}{_escaped(self.layout.header[0][:20])}")
        return suspects, blank

    def _record(self, lines: list[bytes], at: int) -> Record:
        width = len(self.layout.names)
        record = self._parse(lines, at)
        if record.cells is not None and len(record.cells) == width:
            return record
        # Spark and MySQL write a quote inside a cell as \".
        escaped = self._parse(lines, at, backslashes=True)
        if escaped.cells is not None and len(escaped.cells) == width:
            return escaped
        if record.is_open or escaped.is_open:
            return Record(None, is_open=True)
        if record.cells is None:
            cells = self._alone(lines[at])
            return Record(None if cells[-1].endswith(("\r", "\n")) else cells)
        if record.lines > 1 and len(self._alone(lines[at + 1])) == width:
            # Two stray quotes, with good rows between them.
            return Record(None)
        return record

    def _parse(self, lines: list[bytes], at: int, backslashes: bool = False) -> Record:
        quote = self.dialect.quote
        text = (lines[index].decode() for index in range(at, len(lines)))
        if backslashes and quote:
            escape = re.compile(rf"\\([\\{quote}])")
            text = (escape.sub(lambda found: found[1].replace(quote, 2 * quote), s) for s in text)
        reader = self.dialect.reader(text, strict=True)
        try:
            return Record(next(reader), reader.line_num)
        except csv.Error as error:
            return Record(None, is_open="end of data" in str(error))

    def _alone(self, line: bytes) -> list[str]:
        return next(self.dialect.reader([line.decode()]))


def _cell(dialect: Dialect) -> str:
    ends, quote = rf"{_escaped(dialect.delimiter)}\r\n", dialect.quote
    return f"(?:(?:{quote}[^{quote}]*{quote})+|[^{quote}{ends}][^{ends}]*)?"


def _escaped(text: str) -> str:
    return "".join(rf"\x{ord(letter):02x}" if letter.isascii() else letter for letter in text)
