"""The cache key of each stage's output, and how far a run has come with each of its days.

A key is a hash of the stage's inputs. A change therefore rebuilds just what it affects, and runs
with the same inputs get the same result, in whatever order the days are run.
"""

import datetime as dt
import functools
from dataclasses import dataclass

from avf_pipeline.outcome import Status
from avf_pipeline.store import WAITING_FOR_IO
from avf_pipeline.store.answers import AnswerLog, DayAnswers
from avf_pipeline.store.manifest import Record, cache_key
from avf_pipeline.store.run import Run

STAGES = ("ingest", "validate", "score", "evaluate")
SUMMARY_OPTIONS = (
    "id",
    "ignore",
    "categorical",
    "numeric",
    "sensitive",
    "label",
    "segment_by",
    "timezone",
)


@dataclass(frozen=True)
class Stop:
    """Where a day stands that has no result. No cause means that the stage has not ended."""

    stage: str
    status: Status = "failed"
    cause: str | None = None


class StageCache:
    """The store's records of a run's days, as they stood when this was made."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.wanted = functools.cache(self._wanted)
        self.answers = functools.cache(self._answers)
        self._log = AnswerLog.read(run.store, run.name) if run.answers_revision else AnswerLog()
        days = list(run.ingested)
        manifests = WAITING_FOR_IO.map(lambda day: run.store.manifest(run.name, day), days)
        self._records = {day: found.records for day, found in zip(days, manifests, strict=True)}

    def _answers(self, day: dt.date) -> DayAnswers:
        return self._log.for_day(day, self.run.recipe, self.run.answers_revision)

    def _wanted(self, stage: str, day: dt.date) -> Record:
        """The record that a stage should make of an ingested day, yet to be filled in."""
        recipe, ingested = self.run.recipe, self.run.ingested[day]
        options = recipe.options
        inputs: tuple[object, ...]
        match stage:
            case "validate":
                inputs = (self.run.suite, options.id, options.sensitive)
            case "summary":
                inputs = (
                    day,
                    recipe.date_column,
                    [getattr(options, key) for key in SUMMARY_OPTIONS],
                )
            case "evaluate":
                inputs = (self.wanted("score", day).fingerprint,)
            case _:
                past = {str(day): made.fingerprint for day, made in self.baseline(day).items()}
                own = self.wanted("summary", day).fingerprint
                history = (past, own, recipe.baseline.enough_days) if recipe.has_history else None
                inputs = (
                    day,
                    recipe.date_column,
                    options,
                    recipe.mutes,
                    recipe.sensitivity,
                    history,
                    self.answers(day).cache_key,
                )
        key = cache_key(stage, ingested.content, inputs)
        return Record(stage=stage, fingerprint=key, content=ingested.content)

    def found(self, stage: str, day: dt.date) -> Record | None:
        ingested = self.run.ingested.get(day)
        if stage == "ingest":
            return ingested
        if not (ingested and ingested.done):
            return None
        return self._records[day].get(self.wanted(stage, day).fingerprint)

    def made(self, stage: str, day: dt.date) -> Record:
        record = self.found(stage, day)
        assert record, f"{stage} of {day} is not done"
        return record

    def stop(self, day: dt.date, through: str = "evaluate") -> Stop | None:
        """None if the day has passed every stage up to that one."""
        for stage in STAGES[: STAGES.index(through) + 1]:
            record, fault = self.found(stage, day), self.run.faults.get(stage, {}).get(day)
            # Validate also checks the settings against the columns, which no record vouches for.
            if fault and (stage == "validate" or not record):
                return Stop(stage, "invalid" if fault.kind == "data" else "failed", fault.cause)
            if not record:
                return Stop("score" if day in self.run.deferred else stage)
            if record.status != "done":
                return Stop(stage, record.status, record.cause)
        return None

    def passed(self, stage: str, days: list[dt.date]) -> list[dt.date]:
        return [day for day in days if not self.stop(day, stage)]

    def valid(self, days: list[dt.date]) -> list[dt.date]:
        """Those whose data may stand in a baseline."""
        return [day for day in days if (record := self.found("validate", day)) and record.done]

    def baseline(self, day: dt.date) -> dict[dt.date, Record]:
        """The stored summaries that the day is scored against."""
        window = self.valid(self.run.recipe.window(day))
        return {past: record for past in window if (record := self.found("summary", past))}

    def unsummarised(self, days: list[dt.date]) -> list[dt.date]:
        """Of these days and their baselines, those that lack a summary."""
        needed = sorted({*days, *self.run.history(days)}) if self.run.recipe.has_history else []
        return [day for day in self.valid(needed) if not self.found("summary", day)]

    def unscored(self) -> list[dt.date]:
        return [d for d in self.passed("validate", self.run.days) if not self.found("score", d)]

    def cells_to_read(self) -> list[int]:
        """The size of each ingested day that the `score` task has yet to summarise or score."""
        days = {*self.unscored(), *self.unsummarised(self.passed("validate", self.run.days))}
        return [self.run.ingested[day].cells for day in sorted(days)]
