"""What each task of the DAG does, free of Airflow: open the run, do a stage, say how it went.

A task raises `Skip` if it has nothing to do, and another error if it failed. `Fault` says which
errors are worth a retry.
"""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass

from avf import storage
from avf.errors import DataError
from avf.table.engine import Threads
from avf_pipeline.outcome import Outcome
from avf_pipeline.report import Schedule
from avf_pipeline.settings import Dataset
from avf_pipeline.sources.sql import FindDatabase
from avf_pipeline.stages.conclude import conclude, outcomes
from avf_pipeline.stages.evaluate import evaluate
from avf_pipeline.stages.ingest import ingest
from avf_pipeline.stages.plan import plan
from avf_pipeline.stages.publish import is_closed_day, publish
from avf_pipeline.stages.validate import validate
from avf_pipeline.stages.wait import ready
from avf_pipeline.store import WHOLE
from avf_pipeline.store.cache import StageCache
from avf_pipeline.store.repair import forget_lost
from avf_pipeline.store.run import Run


class Skip(Exception):
    """The task has nothing to do."""


@dataclass(frozen=True)
class Workflow:
    """The tasks of one DAG run. `score` is `cluster.job`, wherever that runs."""

    dataset: Dataset
    days: list[dt.date]
    id: str
    url: str | None = None
    crashes: Callable[[], dict[str, str]] = dict
    """Gives the error of each earlier task that failed."""
    find_database: FindDatabase | None = None
    followed: bool = False
    """Whoever started the run will read its result, and only then mark it as finished."""

    def resolve(self) -> str:
        uri = self._blank().uri
        if not storage.stat(uri):
            Run.start(self.dataset, self.days, self.id, self.url)
        return uri

    def wait(self) -> bool:
        run = self._resume()
        run.report_progress("Waiting for the completion marker")
        return ready(self.dataset, run.days, dt.datetime.now(dt.UTC))

    def ingest(self) -> None:
        run = Run.start(self.dataset, self.days, self.id, self.url)
        forget_lost(run.store, run.name, {*run.days, *run.history(run.days), WHOLE})
        ingest(run, Threads(), self.dataset, self.dataset.worker_limit, self.find_database)
        _fail_if_no_day_is_left(run, "ingest")

    def validate(self) -> None:
        run = self._resume()
        run.choose_suite(self.dataset.suite)
        validate(run, Threads())
        _fail_if_no_day_is_left(run, "validate")

    def plan(self) -> str:
        run = self._resume()
        if not (spec := plan(run)):
            raise Skip("There is nothing new to score")
        if self.dataset.spark.named:
            run.report_progress("Starting Spark")
        return spec

    def evaluate(self) -> None:
        run = self._resume()
        evaluate(run)
        _fail_if_no_day_is_left(run, "evaluate")

    def publish(self) -> Run:
        run = self._resume(self.crashes())
        publish(run, Schedule.of(self.dataset))
        return run

    def outcomes(self, begun: bool = True) -> list[Outcome]:
        """What `notify` has to tell, even of a run that could not begin."""
        run = self._resume() if begun else self._blank()
        run.crashes = self.crashes()
        return outcomes(run)

    def conclude(self) -> None:
        run = self._resume(self.crashes())
        try:
            conclude(run)
        finally:
            run.update(finished=not self.followed)

    def _blank(self) -> Run:
        return Run.of(self.dataset, self.days, self.id, self.url)

    def _resume(self, crashes: dict[str, str] | None = None) -> Run:
        run = Run.resume(self._blank().uri)
        run.crashes = crashes or {}
        return run


def _fail_if_no_day_is_left(run: Run, stage: str) -> None:
    """The task that stopped the last of the days turns red, and the later ones skip."""
    cache = StageCache(run)
    stops = [None if day in run.deferred else cache.stop(day, stage) for day in run.days]
    if not all(stops):
        return
    here = {day: s for day, s in zip(run.days, stops, strict=True) if s and s.stage == stage}
    if not here:
        raise Skip("No day came this far")
    if causes := [stop.cause for day, stop in here.items() if not is_closed_day(run, day)]:
        raise DataError(causes[0])
