"""Removes from a store what nothing needs, or what its owner asks to be rid of."""

import datetime as dt
import time
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from avf import storage
from avf.errors import AvfError, StorageError
from avf_pipeline.report.site import CLEANED_EDITION, no_report, write_index
from avf_pipeline.report.tables import SCHEMAS, update_tables
from avf_pipeline.settings import Recipe
from avf_pipeline.store import WHOLE, Store
from avf_pipeline.store.editions import is_masked, remove_file
from avf_pipeline.store.lease import Renew, cleaning
from avf_pipeline.store.manifest import Head, Manifest
from avf_pipeline.store.open_runs import ABANDONED_AFTER, days_in_use, open_runs
from avf_pipeline.store.retention import baseline_days, expired_days, prune, unneeded_files


@dataclass
class Cleaned:
    files: list[storage.FileInfo]
    expired: list[str]
    open_runs: int
    unmasked: list[str]
    """The days whose current report was made before one of the sensitive columns was named."""


def clean(
    recipe: Recipe,
    keep_days: int | None = None,
    abandoned_after: dt.timedelta = ABANDONED_AFTER,
    dry_run: bool = False,
) -> Cleaned:
    store, name = Store(recipe.store), recipe.name
    # On a full disk, not even a folder for the lease could be made.
    if not any(storage.list_files(store.at(area, name)) for area in ("manifests", "runs")):
        return Cleaned([], [], 0, [])
    with nullcontext(lambda: None) if dry_run else cleaning(store, name) as renew:
        running = open_runs(store, name, abandoned_after)
        busy, manifests = days_in_use(running), store.manifests(name)
        expired = expired_days(manifests, keep_days) - busy
        needed = {WHOLE} | baseline_days(recipe, manifests, expired)
        changes = {}
        for day in manifests.keys() - busy:
            before = manifests[day].model_copy()
            change = partial(prune, expired=day in expired, in_a_baseline=day in needed)
            change(manifests[day])
            if manifests[day] != before:
                changes[day] = change
        files = unneeded_files(store, name, manifests, busy, [run.id for run in running])
        files = [file for file in files if not _is_forwarding(file)]

        def commit() -> None:
            for day in list(changes):
                renew()
                store.commit(name, day, changes[day])
                del changes[day]

        if not dry_run:
            # Manifests come first, so that none names a missing file. On a full disk they cannot.
            with suppress(StorageError):
                commit()
            _delete(store, files, renew)
            commit()
            _unpublish(store, name, sorted(expired), renew)
            for day in expired - needed:
                storage.delete(store.manifest_uri(name, day))
            if expired and files:
                write_index(store, name)
    sensitive = recipe.options.sensitive
    shown = {day: found.published for day, found in manifests.items() if found.published}
    unmasked = [day for day, edition in shown.items() if not is_masked(edition.summary, sensitive)]
    return Cleaned(files, sorted(expired), len(running), unmasked)


def remove_days(store: Store, name: str, days: Sequence[str], force: bool = False) -> None:
    """Their reports and every copy of their data. Reports that used them become stale."""

    def empty(manifest: Manifest) -> None:
        manifest.records, manifest.remnants = {}, []
        manifest.published = manifest.last_good = None
        manifest.head = Head(seen=time.time_ns(), content="", records=[])

    with cleaning(store, name) as renew:
        if not force and not days_in_use(open_runs(store, name)).isdisjoint(days):
            raise _in_use(name)
        for day in days:
            store.commit(name, day, empty)
            files = storage.list_files(store.at("data", name, day))
            _delete(store, files + storage.list_files(store.at("reports", name, day)), renew)
        _unpublish(store, name, days, renew)
        write_index(store, name)


def remove_dataset(store: Store, name: str, force: bool = False) -> None:
    def delete_all(*folders: str) -> None:
        files = [file for folder in folders for file in storage.list_files(folder)]
        for file in files:
            renew()
            storage.delete(file.uri)
        _remove_empty_folders(store, files, keep_levels=1)

    with cleaning(store, name) as renew:
        if not force and open_runs(store, name):
            raise _in_use(name)
        # While its manifests are there, the command can be given again.
        delete_all(*(store.at("tables", table, f"dataset={name}") for table in SCHEMAS))
        delete_all(*(store.at(area, name) for area in ("data", "runs", "answers", "manifests")))
        write_index(store, name)
        delete_all(store.at("reports", name))
    for file in storage.list_files(store.notes(name)):
        storage.delete(file.uri)


def _in_use(name: str) -> AvfError:
    return AvfError(f"{name} has an unfinished run; let it end, or if it is dead add --force")


def _is_forwarding(file: storage.FileInfo) -> bool:
    return file.uri.endswith("/report.html") and file.size == len(CLEANED_EDITION)


def _delete(store: Store, files: list[storage.FileInfo], renew: Renew) -> None:
    # Pages last, since each is replaced by a small one, which needs free space.
    for file in sorted(files, key=lambda file: file.uri.endswith("/report.html")):
        renew()
        if file.uri.startswith(store.reports):
            remove_file(file, CLEANED_EDITION)
        else:
            storage.delete(file.uri)
    _remove_empty_folders(store, files, keep_levels=2)


def _unpublish(store: Store, name: str, days: Sequence[str], renew: Renew) -> None:
    for day in map(dt.date.fromisoformat, days):
        renew()
        update_tables(store, name, day)
        if storage.read_bytes(page := store.page(name, day)) != no_report(name, day):
            storage.write_bytes(page, no_report(name, day))


def _remove_empty_folders(store: Store, files: list[storage.FileInfo], keep_levels: int) -> None:
    if storage.is_local(store.uri):
        depth = len(Path(store.uri).parts) + keep_levels
        folders = {folder for file in files for folder in Path(file.uri).parents}
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):
                if len(folder.parts) > depth:
                    folder.rmdir()
