"""The read-only `http(s)://` side of `avf.storage`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import requests

from avf.storage import FileInfo

TIMEOUT_SECONDS = 60


def stat(uri: str) -> FileInfo:
    """The version is empty where the server gives none: then only the content can tell."""
    # A GET, since signed addresses and some servers refuse HEAD. The body is never read.
    with _get(uri) as reply:
        version = reply.headers.get("ETag") or reply.headers.get("Last-Modified", "")
        return FileInfo(uri, int(reply.headers.get("Content-Length", -1)), version)


def download(uri: str, path: Path) -> None:
    with _get(uri) as reply, path.open("wb") as file:
        file.writelines(reply.iter_content(1 << 20))


@contextmanager
def _get(uri: str) -> Iterator[requests.Response]:
    # The library's own messages hold the full address, with any secret in it.
    try:
        with requests.get(uri, stream=True, timeout=TIMEOUT_SECONDS) as reply:
            if reply.status_code in (404, 410):
                raise FileNotFoundError("the server has no such file")
            if not reply.ok:
                raise OSError(f"the server answered {reply.status_code} {reply.reason}")
            yield reply
    except requests.exceptions.ChunkedEncodingError:
        raise OSError("the download was cut short") from None
    except requests.RequestException as error:
        raise OSError(f"the server could not be reached ({type(error).__name__})") from None
