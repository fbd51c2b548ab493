"""The `s3://` side of `avf.storage`. Credentials and the endpoint come from boto3."""

import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import boto3
import obstore
from obstore.auth.boto3 import Boto3CredentialProvider
from obstore.exceptions import AlreadyExistsError, BaseError, PreconditionError
from obstore.store import S3Store

from avf.errors import SettingError
from avf.storage import FileInfo

UPDATE_TRIES = 20
_session: boto3.Session | None = None
_endpoint: str | None = None


def use_session(session: boto3.Session | None, endpoint: str | None = None) -> None:
    """Use these credentials, such as an Airflow connection's, instead of the default chain."""
    global _session, _endpoint
    _session, _endpoint = session, endpoint
    _bucket.cache_clear()


def stat(uri: str) -> FileInfo:
    with _object(uri) as (bucket, key):
        return _info(uri, bucket.head(key))


def list_files(prefix: str) -> list[FileInfo]:
    root = f"s3://{prefix.split('/')[2]}/"
    with _object(prefix) as (bucket, key):
        return [_info(root + found["path"], found) for page in bucket.list(key) for found in page]


def read_bytes(uri: str) -> bytes:
    with _object(uri) as (bucket, key):
        return bytes(bucket.get(key).bytes())


def open_input(uri: str) -> io.RawIOBase:
    return _RangeReader(stat(uri))


def download(uri: str, path: Path) -> None:
    with _object(uri) as (bucket, key), path.open("wb") as file:
        file.writelines(bucket.get(key).stream())


def upload(path: Path, uri: str) -> None:
    # S3 takes at most 10,000 parts, of at least 5 MiB.
    part_size = max(16 << 20, path.stat().st_size // 9_000)
    with _object(uri) as (bucket, key):
        bucket.put(key, path, chunk_size=part_size, max_concurrency=4)


def update(uri: str, change: Callable[[bytes | None], bytes | None]) -> bytes | None:
    with _object(uri) as (bucket, key):
        for _ in range(UPDATE_TRIES):
            unchanged: Any
            try:
                found = bucket.get(key)
                unchanged = {"e_tag": found.meta["e_tag"]}
                current = bytes(found.bytes())
            except FileNotFoundError:
                current, unchanged = None, "create"
            changed = change(current)
            if changed is None:
                return current
            try:
                bucket.put(key, changed, mode=unchanged)
            except (AlreadyExistsError, PreconditionError):
                continue
            return changed
    raise OSError("other writers kept changing it")


def delete(uri: str) -> None:
    with _object(uri) as (bucket, key):
        bucket.delete(key)


class _RangeReader(io.RawIOBase):
    """Reads one version of an object, so that a file replaced meanwhile fails and never mixes."""

    def __init__(self, file: FileInfo) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self._position = offset + (0, self._position, self._file.size)[whence]
        return self._position

    def read(self, size: int = -1, /) -> bytes:
        start = self._position
        self._position = self._file.size if size < 0 else min(start + size, self._file.size)
        if self._position <= start:
            return b""
        wanted: Any = {"range": (start, self._position), "if_match": self._file.version}
        with _object(self._file.uri) as (bucket, key):
            return bytes(obstore.get(bucket, key, options=wanted).bytes())


def _info(uri: str, found: Any) -> FileInfo:
    return FileInfo(uri, found["size"], found["e_tag"], found["last_modified"].timestamp())


@contextmanager
def _object(uri: str) -> Iterator[tuple[S3Store, str]]:
    name, _, key = uri.removeprefix("s3://").partition("/")
    endpoint = _endpoint or os.getenv("AWS_ENDPOINT_URL_S3") or os.getenv("AWS_ENDPOINT_URL")
    try:
        # The client's threads do not survive a fork, so each process makes its own.
        yield _bucket(name, endpoint, os.getpid()), key
    except (BaseError, FileNotFoundError) as error:
        text = str(error).partition("\n\nDebug source")[0]
        if isinstance(error, FileNotFoundError) and "NoSuchBucket" not in text:
            raise FileNotFoundError("there is no such file") from error
        reply = re.findall(r"<(?:Code|Message)>([^<]*)", text)
        raise OSError(": ".join(reply) or " ".join(text.split())) from error


@cache
def _bucket(name: str, endpoint: str | None, _process: int) -> S3Store:
    session = _session or boto3.Session()
    if session.get_credentials() is None:
        raise SettingError(f"s3://{name}: no AWS credentials were found")
    config: Any = {"region": session.region_name or "us-east-1"}
    return S3Store(
        name,
        config=config | ({"endpoint": endpoint} if endpoint else {}),
        credential_provider=Boto3CredentialProvider(session),
        client_options={"allow_http": True, "timeout": "1h", "read_timeout": "60s"},
    )
