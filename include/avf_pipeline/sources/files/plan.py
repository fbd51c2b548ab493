"""How files are shared out: small ones together, and large ones in spans."""

import codecs
import math
from collections.abc import Iterator, Sequence

from avf import storage
from avf.errors import StorageError
from avf.storage import FileInfo
from avf.table.engine import Threads
from avf_pipeline.settings.read import ReadSettings
from avf_pipeline.sources.files.formats.json_lines import is_document
from avf_pipeline.sources.files.limits import MB
from avf_pipeline.sources.files.source import SAMPLE_BYTES, Span, open_source

SPAN_BYTES = 48 * MB
LEAST_DIVIDED_BYTES = 8 * MB
BUNDLE_BYTES = 16 * MB
BUNDLE_FILES = 1_000


def stat_all(uris: Sequence[str]) -> list[FileInfo | None]:
    if all(map(storage.is_local, uris)):
        return list(map(storage.stat, uris))
    return Threads(16).map(storage.stat, uris)


def check_unchanged(files: Sequence[FileInfo], names: Sequence[str]) -> None:
    for name, before, now in zip(names, files, stat_all([f.uri for f in files]), strict=True):
        if now != before:
            raise StorageError(f"{name}: it changed while it was being read")


def share_out(
    files: Sequence[Span], settings: ReadSettings, whole: set[int]
) -> Iterator[list[Span]]:
    """The same for every engine. The files numbered in `whole` are not divided."""
    bundle: list[Span] = []
    size = 0
    for file in files:
        spans = [file] if file.file in whole else _divided(file, settings)
        if bundle and (
            len(spans) > 1 or size + file.size > BUNDLE_BYTES or len(bundle) == BUNDLE_FILES
        ):
            yield bundle
            bundle, size = [], 0
        if len(spans) > 1:
            yield from ([span] for span in spans)
        else:
            bundle.append(file)
            size += file.size
    if bundle:
        yield bundle


def _divided(file: Span, settings: ReadSettings) -> list[Span]:
    if file.size < LEAST_DIVIDED_BYTES or not _is_divisible(file, settings):
        return [file]
    count = 2 * math.ceil(file.size / SPAN_BYTES / 2)
    cuts = [file.size * index // count for index in range(count + 1)]
    return [file._replace(start=cuts[index], stop=cuts[index + 1]) for index in range(count)]


def _is_divisible(file: Span, settings: ReadSettings) -> bool:
    with open_source(file, settings, {}) as source:
        if not source.stream.seekable() or not source.format.divisible:
            return False
        if not source.format.is_text:
            return True
        start = source.stream.read(SAMPLE_BYTES)
    is_whole = is_document(start.removeprefix(codecs.BOM_UTF8), file.name)
    has_rows = start.count(b"\n") > (settings.skip_rows or 0)
    return settings.encoding == "utf-8" and has_rows and not is_whole
