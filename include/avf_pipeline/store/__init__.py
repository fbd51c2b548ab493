"""The store: a folder or an S3 prefix that holds every data set's work and reports.

manifests/NAME/DAY.json          what is committed; readers follow these, never a listing
data/NAME/DAY/STAGE-ATTEMPT/     the files of one attempt at a stage
reports/NAME/DAY/EDITION/        one publication; DAY/index.html forwards to the current one
runs/NAME/RUN/                   a run's settings, progress and Spark job spec
"""

import datetime as dt
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from avf import storage
from avf.table.engine import Threads
from avf_pipeline.outcome import Outcome, Status
from avf_pipeline.store.manifest import Edition, Manifest, Record

WHOLE = "whole"
"""Stands in for the day where a source is not split into daily files."""
Day = dt.date | str

WAITING_FOR_IO = Threads(16)


def new_attempt() -> str:
    return f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{uuid.uuid4().hex[:8]}"


@dataclass(frozen=True)
class PublishedDay:
    date: dt.date
    edition: Edition
    revised: list[str]
    """The days, of those it was made from, whose data has changed since."""

    @property
    def status(self) -> Status:
        return self.edition.status

    @property
    def headline(self) -> str:
        return self.edition.headline

    @property
    def stale(self) -> bool:
        return bool(self.revised)

    @property
    def summary(self) -> str:
        return self.edition.summary

    @property
    def model(self) -> str | None:
        return self.edition.model


@dataclass(frozen=True)
class Store:
    uri: str

    @property
    def reports(self) -> str:
        """The only folder that is fit to serve."""
        return self.at("reports")

    @property
    def index(self) -> str:
        return self.at("reports", "index.html")

    def at(self, *names: Day) -> str:
        return storage.join(self.uri, *map(str, names))

    def page(self, name: str, day: dt.date) -> str:
        return self.at("reports", name, day, "index.html")

    def notes(self, name: str) -> str:
        """A folder for small records that outlive runs, such as what was already sent."""
        return self.at("notes", name)

    def run_file(self, name: str, run: str, *names: str) -> str:
        return self.at("runs", name, run, *names)

    def attempt_folder(self, name: str, day: Day, stage: str) -> str:
        return self.at("data", name, day, f"{stage}-{new_attempt()}")

    def manifest_uri(self, name: str, day: Day) -> str:
        return self.at("manifests", name, f"{day}.json")

    def manifest(self, name: str, day: Day) -> Manifest:
        uri = self.manifest_uri(name, day)
        return _parse(storage.read_bytes(uri), uri)

    def manifests(self, name: str) -> dict[str, Manifest]:
        days = [day for (day,) in self._listed(self.at("manifests", name))]
        found = WAITING_FOR_IO.map(lambda day: self.manifest(name, day), days)
        return dict(zip(days, found, strict=True))

    def commit(self, name: str, day: Day, change: Callable[[Manifest], object]) -> Manifest:
        """Edit a manifest with no other writer in between, and return what then stands."""
        uri = self.manifest_uri(name, day)

        def edited(content: bytes | None) -> bytes | None:
            change(manifest := _parse(content, uri))
            changed = manifest.to_bytes()
            return None if changed == content else changed

        return _parse(storage.update(uri, edited), uri)

    def once(
        self, name: str, day: Day, wanted: Record, build: Callable[[Record], object]
    ) -> Record:
        """The committed record of that fingerprint, built first if there is none.

        `build` writes into the record's folder and fills in what it found.
        """
        if found := self.manifest(name, day).records.get(wanted.fingerprint):
            return found
        record = wanted.model_copy(update={"folder": self.attempt_folder(name, day, wanted.stage)})
        build(record)
        return self.keep(name, day, record)

    def keep(self, name: str, day: Day, record: Record) -> Record:
        """Commit a record. If another attempt came first with the same work, that one stands."""
        key = record.fingerprint
        return self.commit(name, day, lambda m: m.records.setdefault(key, record)).records[key]

    def datasets(self) -> list[str]:
        return sorted({name for name, *_ in self._listed(self.at("manifests"))})

    def days(self, name: str) -> list[PublishedDay]:
        """The published days, oldest first."""
        manifests = self.manifests(name)
        return [
            _published(day, manifest.published, lambda past: manifests.get(past, Manifest()))
            for day, manifest in manifests.items()
            if manifest.published
        ]

    def day(self, name: str, day: dt.date) -> PublishedDay | None:
        edition = self.manifest(name, day).published
        return _published(str(day), edition, partial(self.manifest, name)) if edition else None

    def outcome(self, name: str, day: dt.date) -> Outcome | None:
        edition = self.manifest(name, day).published
        return read_outcome(edition.summary) if edition else None

    def latest_model(self, name: str) -> str | None:
        """Of the newest day, by the data's date, that stands as ok or review."""
        return next((day.model for day in reversed(self.days(name)) if day.model), None)

    def _listed(self, folder: str) -> list[list[str]]:
        paths = (file.uri[len(folder) + 1 :] for file in storage.list_files(folder))
        return [path.removesuffix(".json").split("/") for path in paths if path.endswith(".json")]


def read_committed(uri: str) -> bytes:
    """The content of a file that a manifest vouches for."""
    with storage.open_input(uri) as file:
        return file.read()


def read_outcome(uri: str) -> Outcome:
    return Outcome.model_validate_json(read_committed(uri))


def _parse(content: bytes | None, uri: str) -> Manifest:
    return Manifest() if content is None else Manifest.parse(content, uri)


def _published(day: str, edition: Edition, manifest: Callable[[str], Manifest]) -> PublishedDay:
    revised = [
        past
        for past, content in edition.inputs.items()
        if (head := manifest(past).head) and head.content != content
    ]
    return PublishedDay(dt.date.fromisoformat(day), edition, revised)
