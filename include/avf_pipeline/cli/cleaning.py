"""Removing what nothing needs: abandoned attempts, superseded work, and days past retention."""

import datetime as dt
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

from avf import storage
from avf_pipeline.report.site import no_report, write_index
from avf_pipeline.settings import Recipe
from avf_pipeline.store import WHOLE, Store
from avf_pipeline.store.lease import cleaning
from avf_pipeline.store.manifest import Manifest, Record
from avf_pipeline.store.run import Run

ABANDONED_AFTER = dt.timedelta(days=8)
"""A run that has been silent for longer is dead: no wait or Spark job may last that long."""
OF_THE_BASELINE = ("validate", "summary")


@dataclass
class Cleaned:
    files: list[storage.FileInfo] = field(default_factory=list)
    expired: list[str] = field(default_factory=list)
    open_runs: int = 0


def clean(
    recipe: Recipe,
    keep_days: int | None = None,
    abandoned_after: dt.timedelta = ABANDONED_AFTER,
    dry_run: bool = False,
) -> Cleaned:
    """Manifests are changed first and files go after, so that no manifest names a missing file."""
    store, name = Store(recipe.store), recipe.name
    with nullcontext(lambda: None) if dry_run else cleaning(store, name) as hold:
        runs = _runs(store, name)
        cutoff = time.time() - abandoned_after.total_seconds()
        running = [run for run in runs if not run.finished and run.touched > cutoff]
        busy = {str(day) for run in running for day in (*run.days, *run.history(run.days), WHOLE)}
        manifests = store.manifests(name)
        expired = _expired(manifests, keep_days) - busy
        needed = {WHOLE} | _baseline_days(recipe, manifests, expired)

        for day in manifests.keys() - busy:
            hold()
            prune = _pruning(day in expired, day in needed)
            if dry_run:
                prune(manifests[day])
            else:
                manifests[day] = store.commit(name, day, prune)

        cleaned = Cleaned(expired=sorted(expired), open_runs=len(running))
        cleaned.files = _unneeded(store, name, manifests, busy, running)
        if not dry_run:
            _remove(store, name, cleaned, manifests, hold)
    return cleaned


def _runs(store: Store, name: str) -> list[Run]:
    files = storage.list_files(store.at("runs", name))
    return [Run.read(file.uri) for file in files if file.uri.endswith("/run.json")]


def _expired(manifests: dict[str, Manifest], keep_days: int | None) -> set[str]:
    """Counted back from the newest good day, so that a stalled source never loses everything."""
    good = [day for day, manifest in manifests.items() if manifest.last_good]
    if keep_days is None or not good:
        return set()
    first_kept = str(dt.date.fromisoformat(max(good)) - dt.timedelta(keep_days - 1))
    return {day for day in manifests if day != WHOLE and day < first_kept}


def _baseline_days(recipe: Recipe, manifests: dict[str, Manifest], expired: set[str]) -> set[str]:
    reported = [day for day, found in manifests.items() if found.published and day not in expired]
    return {str(past) for day in reported for past in recipe.window(dt.date.fromisoformat(day))}


def _pruning(expired: bool, in_a_baseline: bool) -> Callable[[Manifest], None]:
    def prune(manifest: Manifest) -> None:
        if expired:
            manifest.published = manifest.last_good = None
        if expired and not in_a_baseline:
            manifest.head = None
        holders = (manifest.head, manifest.published, manifest.last_good)
        named = {key for holder in holders if holder for key in holder.records}
        current = manifest.head and manifest.head.content

        def wanted(record: Record) -> bool:
            for_later_days = record.stage in OF_THE_BASELINE and record.content == current
            return record.fingerprint in named or for_later_days

        manifest.records = {key: kept for key, kept in manifest.records.items() if wanted(kept)}

    return prune


def _unneeded(
    store: Store, name: str, manifests: dict[str, Manifest], busy: set[str], running: list[Run]
) -> list[storage.FileInfo]:
    live = {store.run_file(name, run.id) for run in running}
    live |= {store.at(area, name, day) for area in ("data", "reports") for day in busy}
    for manifest in manifests.values():
        for record in manifest.records.values():
            live |= {record.folder, *record.borrows}
        for edition in filter(None, (manifest.published, manifest.last_good)):
            live |= {edition.folder, store.run_file(name, edition.run)}
    # Compared below the store's root, which another machine may know by another path.
    kept = {tuple(folder.split("/")[-depth:]) for folder in live for depth in (3, 4)}

    found = []
    for area, depth in (("data", 4), ("reports", 4), ("runs", 3)):
        for file in storage.list_files(store.at(area, name)):
            path = tuple(file.uri[len(store.uri) + 1 :].split("/"))
            if len(path) > depth and path[:3] not in kept and path[:depth] not in kept:
                found.append(file)
    return found


def _remove(
    store: Store,
    name: str,
    cleaned: Cleaned,
    manifests: dict[str, Manifest],
    hold: Callable[[], None],
) -> None:
    for day in cleaned.expired:
        hold()
        date = dt.date.fromisoformat(day)
        storage.write_bytes(store.page(name, date), no_report(name, date))
        if not manifests[day].records:
            storage.delete(store.manifest_uri(name, day))
    if manifests:
        write_index(store, name)
    for file in cleaned.files:
        hold()
        storage.delete(file.uri)
    if storage.is_local(store.uri):
        folders = {folder for file in cleaned.files for folder in Path(file.uri).parents}
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):  # Only empty ones go.
                if len(folder.parts) > len(Path(store.uri).parts) + 2:
                    folder.rmdir()
