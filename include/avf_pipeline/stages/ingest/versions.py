"""Remembers which stored rows a version of a source gave, so that it is read only once."""

from avf_pipeline.store.manifest import Manifest, Record


def version_record(key: str, rows: str) -> Record:
    """`rows` is the fingerprint of the record with the rows, or the start of it."""
    return Record(stage="version", fingerprint=key, content=rows)


def rows_of(manifest: Manifest, rows: str) -> Record | None:
    """Of the records whose fingerprint starts with `rows`, the one in use comes first."""
    keys = [*(manifest.head.records if manifest.head else ()), *manifest.records]
    found = (manifest.records.get(key) for key in keys if key.startswith(rows))
    return next(filter(None, found), None)


def already_read(manifest: Manifest, key: str) -> list[Record]:
    """The rows of that version and its record, or nothing."""
    version = manifest.records.get(key)
    rows = version and rows_of(manifest, version.content)
    return [rows, version] if rows and version else []
