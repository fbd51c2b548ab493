"""Watch a source, and queue a ticket for each file that is ready. Spark streams the tickets.

Spark's own file source would take a file the moment that it is created, and never look at it again.
It would lose a file that is still being written, and needs extra jars for S3.
"""

import json
import threading
import time
import uuid
from collections.abc import Iterable
from dataclasses import asdict

from avf import storage
from avf.storage import FileInfo
from avf_pipeline.sources.files.find import find_files
from avf_pipeline.stream.receipts import version_key, versions_done
from avf_pipeline.stream.spec import StreamSpec

RETRY_SECONDS = 30
FILES_PER_TICKET = 64


class Arrivals:
    """`look` runs on one thread, and `finished` on Spark's."""

    def __init__(self, spec: StreamSpec) -> None:
        self.spec = spec
        self.queue = storage.join(spec.checkpoint, "tickets")
        self.failed: set[str] = set()
        # An object appears on S3 whole.
        self._settle = spec.settle if storage.is_local(spec.source) else 0
        self._done_before = versions_done(spec.out)
        self._due: dict[FileInfo, float | None] = {}
        """When each listed file may be queued; None once it has been."""
        self._queued: set[FileInfo] = set()
        self._lock = threading.Lock()
        storage.write_bytes(storage.join(self.queue, "_keep"), b"")

    def look(self, *, take_new: bool = True) -> None:
        listed, now = find_files(self.spec.source), time.monotonic()
        with self._lock:
            known = {file.uri for file in self._due}
            self._due = {
                file: self._due[file] if file in self._due else self._first_due(file, now)
                for file in listed
                if take_new or file.uri in known
            }
            self._done_before.clear()
            ready = [file for file, due in self._due.items() if due is not None and due <= now]
            ready.sort(key=lambda file: file.modified)
            for at in range(0, len(ready), FILES_PER_TICKET):
                self._enqueue(ready[at : at + FILES_PER_TICKET])

    def finished(self, file: FileInfo, *, failed: bool) -> None:
        with self._lock:
            self._queued.discard(file)
            (self.failed.add if failed else self.failed.discard)(file.uri)
            if failed and file in self._due and not self.spec.once:
                self._due[file] = time.monotonic() + RETRY_SECONDS

    @property
    def waiting(self) -> bool:
        """Whether any file that was seen is still to be scored."""
        with self._lock:
            return bool(self._queued) or any(due is not None for due in self._due.values())

    def _enqueue(self, files: list[FileInfo]) -> None:
        ticket = "\n".join(json.dumps(asdict(file)) for file in files)
        storage.write_bytes(storage.join(self.queue, f"{uuid.uuid4().hex}.jsonl"), ticket.encode())
        self._due |= dict.fromkeys(files)
        self._queued.update(files)

    def _first_due(self, file: FileInfo, now: float) -> float | None:
        return None if version_key(file) in self._done_before else now + self._settle


def read_tickets(lines: Iterable[str]) -> list[FileInfo]:
    """Oldest first. After a restart, a file may be in the queue twice."""
    files = {FileInfo(**json.loads(line)) for line in lines}
    return sorted(files, key=lambda file: (file.modified, file.uri))
