"""Which files have been scored, and how much of each.

A receipt is written after a file's outputs, and is what commits them. Its name tells the file and
its version, so one listing shows all that is done:  OUT/_receipts/FILE/NUMBER-VERSION.json
"""

import hashlib
from pathlib import Path

from pydantic import BaseModel

from avf import storage
from avf.storage import FileInfo
from avf_pipeline.store import read_committed

FOLDER = "_receipts"
BLOCK = 1 << 20
GZIP = b"\x1f\x8b"


class Receipt(BaseModel):
    source: str
    number: int
    """Counts the times that a file of this name has been read."""
    size: int
    digest: str
    rows: int

    def rows_done_in(self, path: Path) -> int:
        """The rows to pass over, where the file is the one of this receipt, or has only grown."""
        if not self.rows or content_digest(path, self.size) != self.digest:
            return 0
        with path.open("rb") as file:
            file.seek(max(0, self.size - 2))
            before, after = file.read(2), file.read(2)
        was_whole = (
            before.endswith((b"\n", b"\r", b"\n\0")) or after[:1] in b"\r\n" or after == GZIP
        )
        return self.rows if was_whole else self.rows - 1


def file_key(uri: str) -> str:
    return hashlib.sha256(uri.encode(errors="surrogateescape")).hexdigest()[:16]


def version_key(file: FileInfo) -> str:
    return file_key(f"{file.uri} {file.size} {file.version}")


def content_digest(path: Path, size: int) -> str:
    """Of the first so many bytes."""
    digest = hashlib.sha1(usedforsecurity=False)
    with path.open("rb") as file:
        while size and (block := file.read(min(size, BLOCK))):
            digest.update(block)
            size -= len(block)
    return digest.hexdigest()


def versions_done(out: str) -> set[str]:
    """Of each file, the version that was scored last."""
    latest = {}
    for uri in _listed(storage.join(out, FOLDER)):
        folder, _, name = uri.rpartition("/")
        latest[folder] = _version_in(name)
    return set(latest.values())


def last_receipt(out: str, uri: str) -> tuple[str, Receipt] | None:
    """With the key of its version."""
    found = _listed(storage.join(out, FOLDER, file_key(uri)))
    if not found:
        return None
    return _version_in(found[-1]), Receipt.model_validate_json(read_committed(found[-1]))


def write_receipt(out: str, file: FileInfo, receipt: Receipt) -> None:
    name = f"{receipt.number:09}-{version_key(file)}.json"
    uri = storage.join(out, FOLDER, file_key(file.uri), name)
    storage.write_bytes(uri, receipt.model_dump_json().encode())


def _listed(folder: str) -> list[str]:
    return [file.uri for file in storage.list_files(folder) if file.uri.endswith(".json")]


def _version_in(name: str) -> str:
    return name.removesuffix(".json").rpartition("-")[2]
