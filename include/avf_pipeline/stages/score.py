"""Summarise and profile the days that lack it, then score and judge the run's days."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

from avf import serial, storage
from avf.counting.summary import Summary, summarize_day
from avf.results import Analysis
from avf.table.engine import Engine, Threads
from avf_pipeline.analysis import History, analyse
from avf_pipeline.failure import Fault
from avf_pipeline.monitor.profile import Profile, profile_rows
from avf_pipeline.monitor.profile.cells import Clock
from avf_pipeline.monitor.verdict import Silenced
from avf_pipeline.settings import Recipe
from avf_pipeline.stages.ingest.typed import load_converted, options_for
from avf_pipeline.store import Store, read_committed
from avf_pipeline.store.answers import DayAnswers
from avf_pipeline.store.cache import StageCache
from avf_pipeline.store.manifest import Record
from avf_pipeline.store.run import Faults, Run

SUMMARY_FILE, PROFILE_FILE, ANALYSIS_FILE = "summary.avf", "profile.avf", "analysis.json.gz"
SMALL_DAY_CELLS = 20_000_000
"""A smaller day is one task's work. A larger one is spread over all tasks."""
DAYS_AT_ONCE = 32


@dataclass(frozen=True)
class Assignment:
    """All that a Spark task needs to do one day."""

    recipe: Recipe
    day: dt.date
    ingested: Record
    wanted: Record
    summaries: dict[dt.date, Record] = field(default_factory=dict)
    """Of its baseline's days, and its own."""
    answers: DayAnswers = field(default_factory=DayAnswers)


Work = Callable[[Assignment, Engine, Record], None]


def score(run: Run, engine: Engine) -> None:
    cache = StageCache(run)
    history = [
        Assignment(run.recipe, day, run.ingested[day], cache.wanted("summary", day))
        for day in cache.unsummarised(cache.passed("validate", run.days))
    ]
    faults = _spread(run, "Summarising history", _summarise, history, engine)

    cache = StageCache(run)
    days = []
    for day in cache.unscored():
        summaries = cache.baseline(day)
        if run.recipe.has_history:
            if day in faults:
                continue
            summaries[day] = cache.made("summary", day)
        wanted, answers = cache.wanted("score", day), cache.answers(day)
        days.append(Assignment(run.recipe, day, run.ingested[day], wanted, summaries, answers))
    run.end_stage("score", faults | _spread(run, "Scoring", _analyse, days, engine))


def load_analysis(record: Record) -> Analysis:
    return record.read(ANALYSIS_FILE, Analysis)


def _spread(run: Run, title: str, work: Work, days: list[Assignment], engine: Engine) -> Faults:
    small = [day for day in days if day.ingested.cells <= SMALL_DAY_CELLS]
    waves = [small[at : at + DAYS_AT_ONCE] for at in range(0, len(small), DAYS_AT_ONCE)]
    waves += [[day] for day in days if day.ingested.cells > SMALL_DAY_CELLS]
    faults: Faults = {}
    for wave in run.tracked(title, waves, len):
        if wave[0].ingested.cells > SMALL_DAY_CELLS:
            found = [_attempt(work, engine, wave[0])]
        else:
            found = engine.map(partial(_attempt, work, Threads(1)), wave, title)
        faults |= {task.day: fault for task, fault in zip(wave, found, strict=True) if fault}
    return faults


def _attempt(work: Work, engine: Engine, task: Assignment) -> Fault | None:
    recipe = task.recipe
    try:
        Store(recipe.store).once(recipe.name, task.day, task.wanted, partial(work, task, engine))
    except Exception as error:
        return Fault.of(error, masked=bool(recipe.options.sensitive))
    return None


def _summarise(task: Assignment, engine: Engine, record: Record) -> None:
    read = load_converted(task.ingested)
    rows = read.rows(engine)
    options = read.masking(options_for(task.recipe, rows.schema))
    profile = profile_rows(rows, options, Clock(task.day, options.timezone), read.rejected)
    storage.write_bytes(record.file(PROFILE_FILE), serial.dumps(profile))
    storage.write_bytes(record.file(SUMMARY_FILE), serial.dumps(summarize_day(rows, options)))


def _analyse(task: Assignment, engine: Engine, record: Record) -> None:
    recipe, read, answers = task.recipe, load_converted(task.ingested), task.answers
    rows = read.rows(engine)
    analysis = analyse(
        rows,
        read.masking(options_for(recipe, rows.schema)),
        record.folder,
        history=_history(task) if recipe.has_history else None,
        silenced=Silenced(task.day, (*recipe.mutes, *answers.mutes), answers.accepted),
        feedback=answers.table(rows.schema) if answers.rows else None,
        inputs=read.inputs,
        rejected=read.rejected,
    )
    record.write(ANALYSIS_FILE, analysis)


def _history(task: Assignment) -> History:
    past = {day: made for day, made in task.summaries.items() if day != task.day}
    return History(
        task.day,
        {day: _stored(made.file(SUMMARY_FILE), Summary) for day, made in past.items()},
        {day: _stored(made.file(PROFILE_FILE), Profile) for day, made in task.summaries.items()},
        task.recipe.baseline.enough_days,
        task.recipe.sensitivity,
    )


@lru_cache(maxsize=80)
def _stored(uri: str, kind: type) -> Any:
    """Neighbouring days share nearly all of their baselines, and a committed file never changes."""
    return serial.loads(read_committed(uri), kind)
