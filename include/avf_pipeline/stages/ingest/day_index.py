"""Which days each file of a dated table holds. Without this cache, all is read again."""

import codecs
import datetime as dt
import hashlib
from collections import Counter
from contextlib import suppress
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ValidationError

from avf import storage
from avf.counting.roles import user_columns
from avf.options import STRAY_PREFIX
from avf.table.chunks import Chunk
from avf.table.values import is_text
from avf_pipeline.sources.files.converted import Converted

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".psv", ".txt", ".jsonl", ".ndjson")
BLOCK_BYTES = 1 << 22


class IndexedFile(BaseModel):
    version: str = ""
    size: int = 0
    sha256: str = ""
    """Of a text file that ends with a whole line, and so may grow by more."""
    rows: int = 0
    undated: int = 0
    rejected: int = 0
    days: dict[dt.date, str] = {}
    """For each day, the version of the file in which its rows last changed."""

    def grown(self, version: str, rows: int, days: Counter[dt.date | None]) -> Self:
        return self.model_copy(
            update={
                "rows": self.rows + rows,
                "undated": self.undated + days[None],
                "rejected": self.rejected + rows - days.total(),
                "days": self.days | {day: version for day in days if day},
            }
        )


class DayIndex(BaseModel):
    key: str
    """Of the settings that it was made with."""
    files: dict[str, IndexedFile] = {}
    table: Converted = Converted()
    """The columns of all files together, and which are masked."""
    only_grew: bool = True
    """No file has been rewritten or removed since, so none of those columns can have gone."""

    @classmethod
    def load(cls, uri: str, key: str) -> Self:
        with suppress(ValidationError):
            if (found := cls.model_validate_json(storage.read_bytes(uri) or b"")).key == key:
                return found
        return cls(key=key)

    def fits(self, part: Converted) -> bool:
        """Whether some files, read apart, were typed and masked as they would be with the rest."""
        if not part.parts:
            return bool(self.files) and not part.received
        table, own = self.table.arrow_schema, part.arrow_schema
        kinds = {field.name: field.type for field in table}
        lacks_none = self.only_grew or set(user_columns(own)) == set(user_columns(table))
        return (
            lacks_none
            and set(part.sensitive) <= set(self.table.sensitive)
            and all(f.name in kinds and _widens(f.type, kinds[f.name]) for f in own)
            and (self.only_grew or not any(n.startswith(STRAY_PREFIX) for n in table.names))
        )


def _widens(own: pa.DataType, wanted: pa.DataType) -> bool:
    return own in (wanted, pa.null()) or (own, wanted) == (pa.int64(), pa.float64())


def has_na_text(chunk: Chunk) -> bool:
    """Whether `NA` in a text column is missing depends on the rest of its file."""
    text = (chunk.levels(field.name).text for field in chunk.schema if is_text(field.type))
    return any(pc.any(pc.equal(values, "NA")).as_py() for values in text)


def digests(file: storage.FileInfo, earlier_size: int) -> tuple[str, str]:
    """The SHA-256 of a text file's first bytes, and of all of it if it ends with a whole line."""
    if not file.uri.lower().endswith(TEXT_SUFFIXES) or storage.is_http(file.uri):
        return "", ""
    digest, found, last = hashlib.sha256(), [], b""
    with storage.read_faults(file.uri), storage.open_input(file.uri) as stream:
        for end in (min(earlier_size, file.size), file.size):
            while block := stream.read(min(BLOCK_BYTES, end - stream.tell())):
                digest.update(last := block)
            found.append(digest.hexdigest())
    return found[0], found[1] if last.endswith(b"\n") else ""


def copy_new_lines(file: storage.FileInfo, start: int, first_column: str, target: str) -> bool:
    """Write the file's header and its lines from `start` on. False if it has no plain header."""
    with storage.read_faults(file.uri), storage.open_input(file.uri) as stream:
        header = stream.read(min(start, BLOCK_BYTES)).partition(b"\n")[0] + b"\n"
        if header.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{"):
            header = b""
        elif first_column.encode() not in header:
            return False
        stream.seek(start)
        with storage.writing(target) as path, path.open("wb") as copy:
            copy.write(header)
            while block := stream.read(BLOCK_BYTES):
                copy.write(block)
    return True
