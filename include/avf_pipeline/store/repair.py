"""Finds committed files that have since been lost, so that their stages build them again."""

from collections.abc import Iterable
from functools import partial

from avf import storage
from avf_pipeline.store import WAITING_FOR_IO, Day, Store, is_whole, read_committed
from avf_pipeline.store.manifest import Manifest, Record


def forget_lost(store: Store, name: str, days: Iterable[Day]) -> None:
    """Take out of these days' manifests each record whose files are not all there."""
    WAITING_FOR_IO.map(partial(_repair, store, name), list(days))


def _repair(store: Store, name: str, day: Day) -> None:
    # Read before the listing, which then has all that these records were committed with.
    records = [record for record in store.manifest(name, day).records.values() if record.folder]
    parents = {record.folder.rpartition("/")[0] for record in records}
    present = [file for parent in parents for file in storage.list_files(parent)]
    lost = {r.folder for r in records if not is_whole(r.folder, r.size, present)}
    while more := {r.folder for r in records if r.folder not in lost and _refers_to(r, lost)}:
        lost |= more
    if lost:
        store.commit(name, day, partial(_forget, lost))


def _refers_to(record: Record, folders: set[str]) -> bool:
    """Parquet files are read where they were kept, but the rows of other formats are copied."""
    names = [folder.rpartition("/")[2].encode() for folder in folders.intersection(record.borrows)]
    listed = storage.list_files(record.folder) if names else []
    texts = (read_committed(file.uri) for file in listed if file.uri.endswith(".json"))
    return any(name in text for text in texts for name in names)


def _forget(folders: set[str], manifest: Manifest) -> None:
    # A day that was cut out of a table has no raw copy.
    has_raw = any(record.stage == "raw" for record in manifest.records.values())
    for key, record in list(manifest.records.items()):
        if record.folder in folders:
            del manifest.records[key]
            if record.stage == ("raw" if has_raw else "ingest"):
                manifest.remnants.append(record.folder)
    if manifest.head:
        manifest.head.records = [key for key in manifest.head.records if key in manifest.records]
