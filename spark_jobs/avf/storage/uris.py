"""What can be told from an address alone."""

import os
from pathlib import Path
from urllib.parse import unquote, urlsplit

from avf.errors import SettingError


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
