"""Compressed files, known by their first bytes and unpacked as they are read."""

import io
import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from typing import IO, Any

import pyarrow as pa

from avf_pipeline.sources.files.find import is_data
from avf_pipeline.sources.files.limits import (
    FREE_EXPANSION,
    MAX_EXPANSION,
    MB,
    Unreadable,
    is_storage_fault,
)

Unpacked = tuple[IO[bytes], str | None]
"""The content, and its name where the archive records one."""

WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}


def unpack(file: IO[bytes], start: bytes) -> Unpacked:
    opener = _opener(start)
    if opener is None:
        return file, None
    # The codecs read a little at a time, and on S3 each read is a request.
    file = io.BufferedReader(file, 8 * MB)  # type: ignore[type-var]
    content, name = _guarded(opener, file)
    if content is file:
        return file, None
    return io.BufferedReader(_Bounded(content, file)), name


class _Bounded(io.RawIOBase):
    def __init__(self, content: IO[bytes], packed: IO[bytes]) -> None:
        self._content, self._packed, self._given = content, packed, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = _guarded(self._content.readinto, buffer)  # type: ignore[attr-defined]
        self._given += count
        _check_expansion(self._given, self._packed.tell())
        return count

    def close(self) -> None:
        self._content.close()


def _check_expansion(given: int, taken: int) -> None:
    if given > max(FREE_EXPANSION, MAX_EXPANSION * taken):
        raise Unreadable(f"it unpacks to over {MAX_EXPANSION} times its size, which is the limit")


def _guarded(step: Callable[[Any], Any], argument: Any) -> Any:
    import lzma

    faults = (EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
    try:
        return step(argument)
    except (*faults, OSError) as error:
        if is_storage_fault(error):
            raise
        raise Unreadable(f"the compressed file is cut short or corrupt ({error})") from None


def _gzip(file: IO[bytes]) -> Unpacked:
    return pa.CompressedInputStream(file, "gzip"), None


def _bzip2(file: IO[bytes]) -> Unpacked:
    return pa.CompressedInputStream(file, "bz2"), None


def _zstandard(file: IO[bytes]) -> Unpacked:
    return pa.CompressedInputStream(file, "zstd"), None


def _xz(file: IO[bytes]) -> Unpacked:
    import lzma

    return lzma.open(file), None


def _zip(file: IO[bytes]) -> Unpacked:
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if is_data(name) and not name.endswith("/")]
    if WORKBOOK_MEMBERS.intersection(names):
        file.seek(0)
        return file, None
    if len(names) != 1:
        raise Unreadable(f"the archive holds {len(names):,} files, not one: unpack it first")
    return archive.open(names[0]), names[0]


def _unix_compress(file: IO[bytes]) -> Unpacked:
    """The library only writes, so the content passes through a temporary file."""
    import ncompress

    content = tempfile.TemporaryFile()  # noqa: SIM115

    class Sink(io.RawIOBase):
        def write(self, data: Any) -> int:
            _check_expansion(content.tell(), file.tell())
            return content.write(data)

    ncompress.decompress(file, Sink())
    content.seek(0)
    return content, None


OPENERS = {
    re.compile(rb"\x1f\x8b"): _gzip,
    re.compile(rb"BZh\d(1AY&SY|\x17rE8P)"): _bzip2,
    re.compile(rb"\x28\xb5\x2f\xfd"): _zstandard,
    re.compile(rb"\xfd7zXZ"): _xz,
    re.compile(rb"PK(\x03\x04|\x05\x06)"): _zip,
    re.compile(rb"\x1f\x9d"): _unix_compress,
}


def _opener(start: bytes) -> Callable[[IO[bytes]], Unpacked] | None:
    return next((opener for magic, opener in OPENERS.items() if magic.match(start)), None)
