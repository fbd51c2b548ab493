"""Files at `http(s)://` addresses, which can only be read from start to end."""

from collections.abc import Iterator
from contextlib import contextmanager

import requests

from avf.storage.backend import CHUNK_BYTES, FileInfo

TIMEOUT_SECONDS = 60


class Web:
    def stat(self, uri: str) -> FileInfo:
        """The version is empty where the server gives none: then only the content can tell."""
        # A GET, since signed addresses and some servers refuse HEAD. The body is never read.
        with self.read(uri) as (file, _):
            return file

    @contextmanager
    def read(self, uri: str) -> Iterator[tuple[FileInfo, Iterator[bytes]]]:
        with _without_the_address():
            reply = requests.get(uri, stream=True, timeout=TIMEOUT_SECONDS)
        with reply:
            if reply.status_code in (404, 410):
                raise FileNotFoundError("the server has no such file")
            if not reply.ok:
                raise OSError(f"the server answered {reply.status_code} {reply.reason}")
            version = reply.headers.get("ETag") or reply.headers.get("Last-Modified", "")
            size = int(reply.headers.get("Content-Length", -1))
            yield FileInfo(uri, size, version), _chunks(reply)


def _chunks(reply: requests.Response) -> Iterator[bytes]:
    with _without_the_address():
        yield from reply.iter_content(CHUNK_BYTES)


@contextmanager
def _without_the_address() -> Iterator[None]:
    """The library's own messages hold the full address, with any secret in it."""
    try:
        yield
    except requests.exceptions.ChunkedEncodingError:
        raise OSError("the download was cut short") from None
    except requests.RequestException as error:
        raise OSError(f"the server could not be reached ({type(error).__name__})") from None
