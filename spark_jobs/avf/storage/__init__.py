"""Files by URI: a local path or `s3://`, and `http(s)://` for reading."""

from __future__ import annotations

import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from avf.errors import SettingError, StorageError

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class FileInfo:
    uri: str
    size: int
    version: str
    """Changes whenever the content does: an ETag or a modification time."""
    modified: float = 0.0


def is_s3(uri: str) -> bool:
    return uri.startswith("s3://")


def is_http(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def is_local(uri: str) -> bool:
    return not is_s3(uri) and not is_http(uri)


def absolute(uri: str, base: str | Path = ".") -> str:
    """The form that the other functions take: a remote URI, or an absolute path."""
    if not is_local(uri):
        return uri
    if uri.startswith("file://"):
        return unquote(uri.removeprefix("file://"))
    if "://" in uri:
        raise SettingError(f"{shown(uri)}: use a path, s3://, http:// or https://")
    return os.path.abspath(Path(base) / os.path.expanduser(uri))


def join(uri: str, *names: str) -> str:
    return "/".join([uri.rstrip("/"), *names])


def shown(uri: str) -> str:
    """The URI without the password or signed query that an address may carry."""
    if is_s3(uri) or "://" not in uri:
        return uri
    parts = urlsplit(uri)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def stat(uri: str) -> FileInfo | None:
    """None where there is no such file."""
    with _naming(uri):
        try:
            if is_local(uri):
                return _local_info(uri) if os.path.isfile(uri) else None
            return _remote(uri).stat(uri)
        except FileNotFoundError:
            return None


def list_files(prefix: str) -> list[FileInfo]:
    """Every file below a folder, in name order. A missing folder has none."""
    with _naming(prefix):
        if is_local(prefix):
            found = list(_walk(prefix)) if os.path.isdir(prefix) else []
        else:
            found = _remote(prefix).list_files(prefix)
    return sorted(found, key=lambda file: file.uri)


def read_bytes(uri: str) -> bytes | None:
    """None where there is no such file."""
    with _naming(uri):
        try:
            return Path(uri).read_bytes() if is_local(uri) else _remote(uri).read_bytes(uri)
        except (FileNotFoundError, NotADirectoryError):
            return None


def open_input(uri: str) -> pa.NativeFile:
    """A seekable Arrow file. On S3 it fetches only the ranges that are read."""
    import pyarrow as pa

    with _naming(uri):
        if is_local(uri):
            return pa.OSFile(uri)
        return pa.PythonFile(_remote(uri).open_input(uri), mode="r")


@contextmanager
def reading(uri: str) -> Iterator[Path]:
    """A local path with the file's content, downloaded for the length of the block if need be."""
    if is_local(uri):
        yield Path(uri)
        return
    with tempfile.TemporaryDirectory(prefix="avf-") as folder:
        path = Path(folder, urlsplit(uri).path.rpartition("/")[2] or "download")
        with _naming(uri):
            _remote(uri).download(uri, path)
        yield path


@contextmanager
def writing(uri: str) -> Iterator[Path]:
    """A local path to write. It becomes `uri`, whole, only if the block ends without an error."""
    with _naming(uri):
        if not is_local(uri):
            with tempfile.TemporaryDirectory(prefix="avf-") as folder:
                yield (path := Path(folder, "upload"))
                _remote(uri).upload(path, uri)
            return
        target = Path(uri)
        target.parent.mkdir(parents=True, exist_ok=True)
        path = target.with_name(f".{uuid.uuid4().hex}.tmp")
        try:
            yield path
            path.replace(target)
        finally:
            path.unlink(missing_ok=True)


def write_bytes(uri: str, content: bytes) -> None:
    with writing(uri) as path:
        path.write_bytes(content)


def copy(source: str, target: str) -> None:
    with writing(target) as path, _naming(source):
        if is_local(source):
            shutil.copyfile(source, path)
        else:
            _remote(source).download(source, path)


def update(uri: str, change: Callable[[bytes | None], bytes | None]) -> bytes | None:
    """Replace a file by `change(content)` with no other writer in between; return what stands.

    `change` gets None for a missing file, returns None to leave it alone, and may run again.
    """
    with _naming(uri):
        if not is_local(uri):
            return _remote(uri).update(uri, change)
        from filelock import FileLock

        target = Path(uri)
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_name(f".{target.name}.lock")):
            current = read_bytes(uri)
            changed = change(current)
            if changed is None:
                return current
            write_bytes(uri, changed)
            return changed


def delete(uri: str) -> None:
    with _naming(uri):
        if is_local(uri):
            Path(uri).unlink(missing_ok=True)
        else:
            _remote(uri).delete(uri)


def _remote(uri: str) -> Any:
    return import_module("avf.storage.s3" if is_s3(uri) else "avf.storage.web")


def _local_info(path: str) -> FileInfo:
    found = os.stat(path)
    return FileInfo(path, found.st_size, str(found.st_mtime_ns), found.st_mtime)


def _walk(folder: str) -> Iterator[FileInfo]:
    # Unlike os.walk, this fails on a folder it may not read, which must not pass for an empty one.
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir():
                yield from _walk(entry.path)
            elif entry.is_file():
                yield _local_info(entry.path)


@contextmanager
def _naming(uri: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise StorageError(f"{shown(uri)}: {cause}") from error
