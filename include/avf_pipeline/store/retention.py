"""Decides what a store still needs: which days have expired, and which records and files stay."""

import datetime as dt
from collections.abc import Collection

from avf import storage
from avf_pipeline.settings import Recipe
from avf_pipeline.store import WHOLE, Store
from avf_pipeline.store.manifest import Manifest, Record

OF_THE_BASELINE = ("validate", "summary")
Manifests = dict[str, Manifest]


def expired_days(manifests: Manifests, keep_days: int | None) -> set[str]:
    """Counted back from the newest good day, so that a stalled source never loses everything."""
    # A day that was run by mistake, years ahead, must not expire all the real ones.
    tomorrow = str(dt.date.today() + dt.timedelta(1))
    good = [day for day, manifest in manifests.items() if manifest.last_good and day <= tomorrow]
    if keep_days is None or not good:
        return set()
    first_kept = str(dt.date.fromisoformat(max(good)) - dt.timedelta(keep_days - 1))
    return {day for day in manifests if day != WHOLE and day < first_kept}


def baseline_days(recipe: Recipe, manifests: Manifests, expired: set[str]) -> set[str]:
    """The days whose data the remaining reports need."""
    reported = [day for day, found in manifests.items() if found.published and day not in expired]
    return {str(past) for day in reported for past in recipe.window(dt.date.fromisoformat(day))}


def prune(manifest: Manifest, expired: bool, in_a_baseline: bool) -> None:
    """Take out what has been superseded. Only expiry takes a day's last copy."""
    if expired:
        manifest.published = manifest.last_good = None
    if expired and not in_a_baseline:
        manifest.head, manifest.records, manifest.remnants = None, {}, []
        return
    holders = (manifest.head, manifest.published, manifest.last_good)
    named = {key for holder in holders if holder for key in holder.records}
    named |= {record.fingerprint for record in _last_copies(manifest)}
    borrowed = {f for key, kept in manifest.records.items() if key in named for f in kept.borrows}
    current = manifest.head and manifest.head.content

    def stays(record: Record) -> bool:
        return (
            record.fingerprint in named
            or (record.stage == "raw" and record.folder in borrowed)
            or (record.stage in OF_THE_BASELINE and record.content == current)
        )

    manifest.records = {key: record for key, record in manifest.records.items() if stays(record)}


def unneeded_files(
    store: Store, name: str, manifests: Manifests, busy: Collection[str], runs: Collection[str]
) -> list[storage.FileInfo]:
    """The files that no manifest names, apart from those of the `busy` days and of these runs."""
    live = {store.run_file(name, run) for run in runs}
    live |= {store.at(area, name, day) for area in ("data", "reports") for day in busy}
    for manifest in manifests.values():
        live.update(manifest.remnants)
        for record in manifest.records.values():
            live |= {record.folder, *record.borrows}
        for edition in filter(None, (manifest.published, manifest.last_good)):
            live |= {edition.folder, store.run_file(name, edition.run)}

    found = []
    for area, depth in (("data", 2), ("runs", 1), ("reports", 2)):
        top = store.at(area, name)
        for file in storage.list_files(top):
            path = file.uri[len(top) + 1 :].split("/")
            folders = {storage.join(top, *path[:1]), storage.join(top, *path[:depth])}
            if len(path) > depth and live.isdisjoint(folders):
                found.append(file)
    return found


def _last_copies(manifest: Manifest) -> list[Record]:
    """The latest raw copy, even if ingest died on it, and the latest rows if the head has none."""
    records = list(manifest.records.values())
    raw = [record for record in records if record.stage == "raw"]
    rows = [record for record in records if record.stage == "ingest" and record.done]
    in_head = manifest.head and any(r.fingerprint in manifest.head.records for r in rows)
    return raw[-1:] + ([] if in_head else rows[-1:])
