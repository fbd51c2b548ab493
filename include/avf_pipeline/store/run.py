"""One pass of the stages over some days of a data set. It lives in the store between tasks."""

# ruff: noqa: RUF012

import datetime as dt
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Self, TypeVar

from pydantic import BaseModel

from avf import storage
from avf.errors import SettingError, StorageError
from avf_pipeline.failure import Fault
from avf_pipeline.settings import Dataset, Recipe
from avf_pipeline.store import Store
from avf_pipeline.store.answers import AnswerLog
from avf_pipeline.store.files import root_of
from avf_pipeline.store.lease import wait_for_cleaning
from avf_pipeline.store.manifest import Edition, Record, Versioned, fingerprint

log = logging.getLogger(__name__)
Item = TypeVar("Item")


Faults = dict[dt.date, Fault]


class Progress(BaseModel):
    title: str
    done: int
    total: int

    def __str__(self) -> str:
        return f"{self.title}: {self.done} of {self.total} days" if self.total > 1 else self.title


class Run(Versioned):
    id: str
    recipe: Recipe
    """As it stood when ingest began, so that an edit cannot mix two settings in one result."""
    days: list[dt.date]
    url: str | None = None
    dataset_file: str | None = None
    started: int
    seen: int
    """When the source was looked at. Of two runs of a day, the one that looked later stands."""
    answers_revision: int = 0
    """The stored answers count as they stood then, so that all of the run's tasks agree."""
    suite: str | None = None
    suite_uri: str = ""
    ingested: dict[dt.date, Record] = {}
    deferred: list[dt.date] = []
    """Too large for the worker: the Spark job ingests and validates them."""
    faults: dict[str, Faults] = {}
    crashes: dict[str, str] = {}
    """By task, the error that ended it."""
    spec: str | None = None
    published: dict[dt.date, Edition] = {}
    finished: bool = False
    touched: float = 0.0

    @classmethod
    def of(cls, dataset: Dataset, days: Sequence[dt.date], id: str, url: str | None = None) -> Self:
        now = time.time_ns()
        return cls(
            id=id,
            recipe=dataset.without_secrets(),
            days=sorted(days),
            url=url,
            dataset_file=dataset.file,
            started=now,
            seen=now,
            touched=time.time(),
        )

    @classmethod
    def start(
        cls, dataset: Dataset, days: Sequence[dt.date], id: str, url: str | None = None
    ) -> Self:
        """Begin, or begin afresh, with the data set's present settings."""
        run = cls.of(dataset, days, id, url)
        answers = AnswerLog.read(run.store, run.name)
        run.recipe, run.answers_revision = answers.with_incidents(run.recipe), answers.revision
        run.store.protect_data()
        storage.update(run.uri, lambda _: run.to_bytes(run.uri))
        wait_for_cleaning(run.store, run.name)
        run.choose_suite(dataset.suite)
        return run

    @classmethod
    def read(cls, uri: str) -> Self:
        content = storage.read_bytes(uri)
        if content is None:
            advice = "if `avf clean` removed them, clear the whole run"
            if storage.is_local(uri):
                advice += "; if tasks run on machines that share no disk, use an s3:// store"
            raise SettingError(f"{uri}: this run's records are not there: {advice}")
        run = cls.parse(content, uri)
        run.recipe = run.recipe.model_copy(update={"store": root_of(uri) or run.recipe.store})
        return run

    @classmethod
    def resume(cls, uri: str) -> Self:
        """Read the run for a task, and keep `avf clean` away from its days."""
        run = cls.read(uri)
        run.update(finished=False)
        wait_for_cleaning(run.store, run.name)
        return run

    @property
    def name(self) -> str:
        return self.recipe.name

    @property
    def store(self) -> Store:
        return Store(self.recipe.store)

    @property
    def uri(self) -> str:
        return self.file("run.json")

    def file(self, *names: str) -> str:
        return self.store.run_file(self.name, self.id, *names)

    def history(self, days: Sequence[dt.date]) -> list[dt.date]:
        """The days that the baselines of `days` draw on."""
        return sorted({past for day in days for past in self.recipe.window(day)})

    def update(self, **fields: object) -> None:
        """Set fields here and in the store, unless the run has been begun afresh since."""

        def edited(content: bytes | None) -> bytes | None:
            stored = Run.parse(content, self.uri) if content else self
            if stored.started != self.started:
                return None
            return stored.model_copy(update=fields | {"touched": time.time()}).to_bytes(self.uri)

        storage.update(self.uri, edited)
        for name, value in fields.items():
            setattr(self, name, value)

    def choose_suite(self, uri: str | None) -> None:
        """Take the suite as it is now. Without one, the default checks apply."""
        content = storage.read_bytes(uri) if uri else None
        try:
            suite = None if content is None else content.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise SettingError(f"{uri}: the suite must be saved as UTF-8") from None
        self.update(suite=suite, suite_uri=uri or "")

    def end_stage(self, stage: str, faults: Faults, **fields: object) -> None:
        """End a stage. It fails, for Airflow to retry, if a retry might mend one of its days."""
        self.update(faults=self.faults | {stage: faults}, **fields)
        transient = [(day, fault) for day, fault in sorted(faults.items()) if not fault.permanent]
        if transient:
            day, fault = transient[0]
            others = f" (and {len(transient) - 1} more days)" if len(transient) > 1 else ""
            raise StorageError(f"{day}: {fault.cause}{others}")

    @contextmanager
    def catching_faults(self, faults: Faults, *days: dt.date) -> Iterator[None]:
        """Note an error against those days, so that the other days go on."""
        try:
            yield
        except Exception as error:
            faults.update(dict.fromkeys(days, Fault.of(error, bool(self.recipe.options.sensitive))))

    def tracked(
        self, title: str, items: Sequence[Item], size: Callable[[Item], int] = lambda _: 1
    ) -> Iterator[Item]:
        """Yield the items, and tell the log and `avf run` how far the work has come."""
        done, total, reported = 0, sum(map(size, items)), 0.0
        for item in items:
            if time.monotonic() - reported > 1:
                reported = time.monotonic()
                self.report_progress(title, done, total)
            yield item
            done += size(item)

    def report_progress(self, title: str, done: int = 0, total: int = 0) -> None:
        progress = Progress(title=title, done=done, total=total)
        log.info("%s", progress)
        storage.write_bytes(self.file("progress.json"), progress.model_dump_json().encode())


def run_id(*identity: object) -> str:
    """Airflow's own ids hold characters that a path should not."""
    return fingerprint(*identity)
