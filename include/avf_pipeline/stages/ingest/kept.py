"""The copies of a day that the store holds, for when its source no longer has it."""

import datetime as dt

from avf import storage
from avf_pipeline.stages.ingest.raw import RAW_LIST, content_of, raw_files
from avf_pipeline.stages.ingest.typed import load_converted, save_converted
from avf_pipeline.store.manifest import Record, fingerprint
from avf_pipeline.store.run import Run

FILES_NAMED = 3


def raw_copies(run: Run, day: dt.date) -> list[Record]:
    """The day's raw files as they were last seen, then earlier copies of files that it has lost."""
    records = _in_use(run, day)
    if raws := [record for record in records if record.stage == "raw"]:
        return raws
    # A publication names only the typed rows, but those hold on to their raw files.
    for folder in (folder for record in records for folder in record.borrows):
        raw = Record(stage="raw", fingerprint=fingerprint(folder), folder=folder)
        if storage.stat(raw.file(RAW_LIST)):
            raw.content = content_of(raw_files(raw))
            return [raw]
    return []


def typed_copy(run: Run, day: dt.date) -> Record | None:
    return next((record for record in _in_use(run, day) if record.stage == "ingest"), None)


def copies_of_lost_files(run: Run, day: dt.date, raw: Record) -> tuple[list[Record], str | None]:
    """The earlier copies with files that `raw` lacks, and a notice that names those files.

    A file may have been withdrawn or may have expired, so it is neither scored nor let go.
    """
    earlier = [copy for copy in raw_copies(run, day) if copy.content != raw.content]
    if not earlier:
        return [], None
    now = raw_files(raw)
    present = {file.name for file in now} | {file.sha256 for file in now}
    copies, lost = [], set[str]()
    for copy in earlier:
        files = raw_files(copy)
        gone = {file.name for file in files if not present & {file.name, file.sha256}}
        # Where all went and others came, the day was delivered anew.
        if gone - lost and len(gone) < len(files):
            copies.append(copy)
            lost |= gone
    names = ", ".join(sorted(lost)[:FILES_NAMED]) + (", …" if len(lost) > FILES_NAMED else "")
    notice = f"No longer at the source, so not scored: {names}. The store keeps a copy."
    return copies, notice if lost else None


def with_notice(run: Run, day: dt.date, rows: Record, notice: str) -> Record:
    """A record of the same content, so that only the report is made again."""

    def build(record: Record) -> None:
        converted = load_converted(rows)
        converted.notices.insert(0, notice)
        save_converted(record, converted)

    wanted = Record(
        stage="notice",
        fingerprint=fingerprint(rows.fingerprint, notice),
        content=rows.content,
        borrows=[rows.folder, *rows.borrows],
    )
    return run.store.once(run.name, day, wanted, build)


def _in_use(run: Run, day: dt.date) -> list[Record]:
    """The records of the latest look that found the day, or else of its last good report."""
    manifest = run.store.manifest(run.name, day)
    for holder in filter(None, (manifest.head, manifest.last_good)):
        records = [manifest.records[key] for key in holder.records if key in manifest.records]
        if found := [record for record in records if record.done]:
            return found
    return []
