"""One Spark task's work on an arriving file: read it as the daily run would, score it, commit."""

import csv
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from avf import storage
from avf.errors import AvfError, DataError, SettingError, StorageError
from avf.options import ROW
from avf.storage import FileInfo
from avf.table.engine import Threads
from avf_pipeline.sources.files.convert import SourceFile, convert
from avf_pipeline.sources.files.converted import Converted
from avf_pipeline.sources.files.hive import partition_values
from avf_pipeline.stream import receipts
from avf_pipeline.stream.models import ActiveModel
from avf_pipeline.stream.receipts import Receipt
from avf_pipeline.stream.sink import Progress, Sink, sink
from avf_pipeline.stream.spec import StreamSpec

BAD_FILE = (DataError, SettingError, ValueError, OverflowError, pa.ArrowNotImplementedError)


class FileProgress(Progress):
    failed: bool = False
    """Reading it, or writing its outputs, failed. It has no receipt, and is to be tried again."""


def score_file(spec: StreamSpec, baseline: ActiveModel, file: FileInfo) -> FileProgress:
    try:
        return FileProgress(**dict(_score_and_commit(spec, baseline, file)))
    except StorageError as error:
        return FileProgress(failed=True, warnings=[f"{_name(file)} is not scored yet: {error}"])


def _score_and_commit(spec: StreamSpec, baseline: ActiveModel, file: FileInfo) -> Progress:
    version, last = receipts.last_receipt(spec.out, file.uri) or (None, None)
    if version == receipts.version_key(file):
        return Progress()
    name, number = _name(file), last.number + 1 if last else 0
    with tempfile.TemporaryDirectory(prefix="avf-") as scratch:
        # A copy, so that the receipt is of the very bytes that were scored.
        copy, rows = Path(scratch, "copy"), 0
        with sink(spec.out, _unit(file, number), baseline) as output:
            if _fetch(file, copy):
                rows = _score(spec, baseline, name, copy, last, output)
            else:
                output.reject(name, "it was moved or deleted before it could be read")
        size = copy.stat().st_size
        digest = receipts.content_digest(copy, size)
    receipt = Receipt(source=name, number=number, size=size, digest=digest, rows=rows)
    receipts.write_receipt(spec.out, file, receipt)
    return output.progress


def _fetch(file: FileInfo, copy: Path) -> bool:
    """False, and an empty copy, where the file is gone."""
    try:
        storage.copy(file.uri, str(copy))
    except StorageError:
        if storage.stat(file.uri):
            raise
        copy.touch()
        return False
    return True


def _score(
    spec: StreamSpec,
    baseline: ActiveModel,
    name: str,
    copy: Path,
    last: Receipt | None,
    output: Sink,
) -> int:
    """Returns how many of the file's rows are now dealt with."""
    done = last.rows_done_in(copy) if last else 0
    try:
        converted = _convert(spec, baseline, name, copy)
        present = set(converted.arrow_schema.names)
        absent = [column for column in baseline.model.columns if column not in present]
        if converted.parts and absent == baseline.model.columns:
            raise DataError(f"it has none of the model's columns, such as {absent[0]!r}")
        if converted.parts and absent:
            output.progress.warnings.append(f"{name} lacks {', '.join(absent)}; scored as missing")
        for chunk in converted.rows().chunks if converted.parts else []:
            output.score(chunk, name, done)
            chunk.release()
    except BAD_FILE as error:
        # A library's message may quote any cell.
        is_safe = isinstance(error, AvfError) or not baseline.sensitive
        cause = str(error).removeprefix(f"{name}: ") if is_safe else type(error).__name__
        output.reject(name, cause)
        output.progress.warnings.append(f"{name}: {cause}")
        return done
    for rejected in _rejected(converted):
        if (row := int(rejected[ROW])) >= done:
            output.reject(name, rejected["cause"], row, int(rejected["line"]), rejected["text"])
    return converted.received


def _convert(spec: StreamSpec, baseline: ActiveModel, name: str, copy: Path) -> Converted:
    with copy.open("rb") as content:
        is_typed = content.read(4) == b"PAR1"
    # No number of malformed rows stops the rest from being scored.
    changes = {"max_rejected": 1.0} | ({} if is_typed else {"types": baseline.types})
    return convert(
        [SourceFile(str(copy), name, partition_values(name, spec.source))],
        str(copy.with_name("typed")),
        spec.read.model_copy(update=changes),
        Threads(1),
        in_place=True,
        sensitive=baseline.sensitive,
    )


def _rejected(converted: Converted) -> Iterator[dict[str, str]]:
    if converted.rejected_uri:
        csv.field_size_limit(sys.maxsize)
        with open(converted.rejected_uri, encoding="utf-8-sig", newline="") as lines:
            yield from csv.DictReader(lines)


def _name(file: FileInfo) -> str:
    """A name that is not UTF-8 could not be written to JSON."""
    return file.uri.encode(errors="backslashreplace").decode()


def _unit(file: FileInfo, number: int) -> str:
    stem = re.sub(r"[^\w.-]+", "_", file.uri.rpartition("/")[2], flags=re.ASCII).lstrip("._")
    return f"{stem[:80]}-{receipts.file_key(file.uri)}-{number}"
