"""Reads and writes the store's JSON files so that the store can be moved.

In memory, every address is absolute. In a file, an address inside the store is relative to the
store's root, and reading puts the present root before it.
"""

import functools
import gzip
import json
import re
import time
import uuid
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter
from pydantic_core import to_json

from avf import storage

Value = TypeVar("Value")

ATTEMPT = r"(?:[a-z_]+-)?\d{8}T\d{6}-[0-9a-f]{8}"
"""The name of a folder that one attempt wrote. It is what tells an address from other text."""
_FILE = re.compile(
    rf"(?P<root>.*)/(?:manifests|data|reports|runs)/(?P<name>[^/]+)/"
    rf"(?:[^/]+/{ATTEMPT}/.+|[^/]+/run\.json|(?:[\d-]+|whole)\.json)",
    re.DOTALL,
)


def new_attempt() -> str:
    return f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{uuid.uuid4().hex[:8]}"


def read_committed(uri: str) -> bytes:
    """The content of a file that must exist."""
    with storage.open_input(uri) as file:
        return file.read()


def read_json(uri: str, kind: type[Value]) -> Value:
    content = read_committed(uri)
    if uri.endswith(".gz"):
        content = gzip.decompress(content)
    return _adapter(cast(Any, kind)).validate_json(absolute(content, uri))


def write_json(uri: str, value: object) -> None:
    """A name that ends in `.gz` is compressed."""
    content = relative(to_json(value, inf_nan_mode="constants"), uri)
    storage.write_bytes(uri, gzip.compress(content, 4) if uri.endswith(".gz") else content)


def root_of(uri: str) -> str | None:
    """The root of the store that holds this file, if one does."""
    return place["root"] if (place := _FILE.fullmatch(uri)) else None


def relative(content: bytes, uri: str) -> bytes:
    """JSON as it is to be written at `uri`."""
    place = _FILE.fullmatch(uri)
    return _addresses(place["name"]).sub(b'"', content) if place else content


def absolute(content: bytes, uri: str) -> bytes:
    """JSON that was read from `uri`. An address under an earlier root is moved as well."""
    if not (place := _FILE.fullmatch(uri)):
        return content
    opening = json.dumps(place["root"] + "/", ensure_ascii=False)[:-1].encode()
    return _addresses(place["name"]).sub(lambda _: opening, content)


def _addresses(name: str) -> re.Pattern[bytes]:
    """Matches the opening quote and the root, if any, of each address of that data set."""
    root = r'(?:(?:s3:/)?(?:/(?:[^"\\]|\\.)*?)?/)?'
    below = rf'(?:data|reports|runs)/{re.escape(name)}/[^/"]+/{ATTEMPT}'
    return re.compile(rf'"{root}(?={below})'.encode())


@functools.cache
def _adapter(kind: Any) -> TypeAdapter:
    return TypeAdapter(kind)
