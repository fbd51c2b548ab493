"""Removes editions of a report, and finds those that show a column which is sensitive now."""

import datetime as dt
import json
from collections.abc import Collection

from avf import storage
from avf_pipeline.store import Store


def is_masked(summary_uri: str, sensitive: Collection[str]) -> bool:
    """Whether an edition masks all these columns. One that is gone, or being written, passes."""
    content = storage.read_bytes(summary_uri) if sensitive else None
    return content is None or set(sensitive) <= set(_sensitive_in(content))


def unmasked_files(store: Store, name: str, day: dt.date, current: str) -> list[storage.FileInfo]:
    """The files of the day's editions that mask less than the one with the summary `current`."""
    listed = storage.list_files(store.at("reports", name, day))
    others = [f.uri for f in listed if f.uri.endswith("/summary.json") and f.uri != current]
    content = storage.read_bytes(current) if others else None
    sensitive = _sensitive_in(content) if content else []
    folders = [uri.removesuffix("summary.json") for uri in others if not is_masked(uri, sensitive)]
    return [file for file in listed if file.uri.startswith(tuple(folders))]


def remove_file(file: storage.FileInfo, forwarding_page: bytes) -> None:
    """A report gives way to a page that forwards to its day, so that links to it keep working."""
    storage.delete(file.uri)
    if file.uri.endswith("/report.html"):
        storage.write_bytes(file.uri, forwarding_page)


def _sensitive_in(summary: bytes) -> list[str]:
    return json.loads(summary)["settings"].get("sensitive", [])
