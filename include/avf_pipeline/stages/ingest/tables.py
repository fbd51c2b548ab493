"""Keeps a copy of one day of a table or query."""

import datetime as dt
from contextlib import suppress

from avf import storage
from avf.errors import SettingError, StorageError
from avf.table.engine import Engine
from avf_pipeline.settings import Recipe
from avf_pipeline.sources.ordering import gather, write_ordered
from avf_pipeline.sources.table import DayFilter, Selection, Table
from avf_pipeline.stages.ingest.raw import RAW_LIST, RawFile, content_of
from avf_pipeline.stages.ingest.scratch import scratch_folder
from avf_pipeline.stages.ingest.typed import no_data
from avf_pipeline.stages.ingest.versions import already_read, version_record
from avf_pipeline.store.manifest import Record, fingerprint
from avf_pipeline.store.run import Run


def day_filter(recipe: Recipe, day: dt.date) -> DayFilter:
    column = recipe.date_column if recipe.layout == "table" else None
    return DayFilter(day, column, recipe.timezone, recipe.read.date_format)


def keep_selection(
    run: Run, table: Table, selection: Selection, day: DayFilter, engine: Engine
) -> list[Record]:
    """The raw record, and that of the version if the table has one.

    The copy is known by its rows, so a new version with the same rows rebuilds nothing.
    """
    store, sensitive = run.store, run.recipe.options.sensitive
    key = fingerprint(table.name, selection.version, day, sensitive)
    if known := already_read(store.manifest(run.name, day.date), key):
        return known
    with scratch_folder(run, engine) as scratch:
        found = gather(selection, day, sensitive, scratch, engine)
        if not found.rows:
            if day.column and selection.version is not None and day.date in run.days:
                _check_dates(table, day)
            when = f" with {day.column} on {day.date}" if day.column else ""
            return [no_data(f"No rows{when} in {table.origin}")]
        digest = fingerprint(table.name, found.columns, found.rows, found.digest, sensitive)

        def build(record: Record) -> None:
            uris = write_ordered(found, sensitive, record.folder, engine)
            sizes = {file.uri: file.size for file in storage.list_files(record.folder)}
            files = [
                RawFile(name=table.origin, uri=uri, size=sizes[uri], sha256=digest, of_table=True)
                for uri in uris
            ]
            record.write(RAW_LIST, files)
            record.content = content_of(files)

        raw = store.once(run.name, day.date, Record(stage="raw", fingerprint=digest), build)
    return [raw] if selection.version is None else [raw, version_record(key, digest)]


def _check_dates(table: Table, day: DayFilter) -> None:
    """Dates in an unknown format match no file, which must not pass for a day with no data."""
    with suppress(SettingError, StorageError):  # These would be of some other day's file.
        for reader in table.select(DayFilter(day.date)).readers(False)[:1]:
            if (batch := next(reader(), None)) is not None:
                day.keep(batch)
