"""The copies of a day that the store holds, for when its source no longer has it."""

import datetime as dt
from collections.abc import Callable

from avf import storage
from avf.counting.roles import user_columns
from avf.table.engine import Engine
from avf_pipeline.sources.files.convert import mask
from avf_pipeline.sources.files.converted import Converted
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
        files = [file for file in raw_files(copy) if not file.of_table]
        gone = {file.name for file in files if not present & {file.name, file.sha256}}
        # Where all went and others came, the day was delivered anew.
        if gone - lost and len(gone) < len(files):
            copies.append(copy)
            lost |= gone
    names = ", ".join(sorted(lost)[:FILES_NAMED]) + (", …" if len(lost) > FILES_NAMED else "")
    notice = f"No longer at the source, so not scored: {names}. The store keeps a copy."
    return copies, notice if lost else None


def with_notice(run: Run, day: dt.date, rows: Record, notice: str) -> Record:
    return _amended(run, day, rows, notice, lambda converted: converted.notices.insert(0, notice))


def masked_anew(run: Run, day: dt.date, rows: Record, engine: Engine) -> Record:
    """Typed rows cannot be read again, but `sensitive` may have grown since they were."""
    secrets = run.recipe.options.sensitive

    def amend(converted: Converted) -> None:
        before = converted.sensitive
        mask(converted, [user_columns(converted.arrow_schema)], secrets, engine)
        converted.sensitive = tuple(dict.fromkeys([*before, *converted.sensitive]))
        if not before:
            converted.rejected_uri, converted.rejected_rows = None, []

    return _amended(run, day, rows, secrets, amend) if secrets else rows


def _amended(
    run: Run, day: dt.date, rows: Record, key: object, amend: Callable[[Converted], None]
) -> Record:
    """A record of the same content, so that no stage runs again for the sake of it."""

    def build(record: Record) -> None:
        amend(converted := load_converted(rows))
        save_converted(record, converted)

    wanted = Record(
        stage="notice",
        fingerprint=fingerprint(rows.fingerprint, key),
        content=rows.content,
        borrows=[rows.folder, *rows.borrows],
    )
    return run.store.once(run.name, day, wanted, build)


def _in_use(run: Run, day: dt.date) -> list[Record]:
    """The records of the latest look that found the day, or else of its last good report."""
    manifest = run.store.manifest(run.name, day)
    for holder in (manifest.head, manifest.last_good):
        keys = holder.records if holder else []
        records = [manifest.records[key] for key in keys if key in manifest.records]
        if found := [record for record in records if record.done]:
            return found
    return []
