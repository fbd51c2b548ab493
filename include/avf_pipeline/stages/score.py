"""Summarise the baseline days that have no summary yet, then score the run's days."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial

from pydantic import TypeAdapter

from avf import serial, storage
from avf.counting.summary import Summary, summarize_day
from avf.results import Analysis
from avf.table.engine import Engine, Threads
from avf_pipeline.analysis import analyse
from avf_pipeline.settings import Recipe
from avf_pipeline.stages.ingest.typed import load_converted, options_for
from avf_pipeline.store import Store, read_committed
from avf_pipeline.store.cache import StageCache
from avf_pipeline.store.manifest import Record
from avf_pipeline.store.run import Fault, Faults, Run

ANALYSIS = TypeAdapter(Analysis)
SUMMARY_FILE, ANALYSIS_FILE = "summary.avf", "analysis.json"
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
    baseline: dict[dt.date, Record] = field(default_factory=dict)


Work = Callable[[Assignment, Engine, Record], None]


def score(run: Run, engine: Engine) -> None:
    cache = StageCache(run)
    history = [
        Assignment(run.recipe, day, run.ingested[day], cache.wanted("summary", day))
        for day in cache.unsummarised(cache.passed("validate", run.days))
    ]
    faults = _spread(run, "Summarising history", _summarise, history, engine)

    cache = StageCache(run)
    days = [
        Assignment(
            run.recipe, day, run.ingested[day], cache.wanted("score", day), cache.baseline(day)
        )
        for day in cache.unscored()
    ]
    run.end_stage("score", faults | _spread(run, "Scoring", _analyse, days, engine))


def load_analysis(record: Record) -> Analysis:
    return ANALYSIS.validate_json(read_committed(record.file(ANALYSIS_FILE)))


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
        return Fault.of(error, recipe)
    return None


def _summarise(task: Assignment, engine: Engine, record: Record) -> None:
    rows = load_converted(task.ingested).rows(engine)
    summary = summarize_day(rows, options_for(task.recipe, rows.schema))
    storage.write_bytes(record.file(SUMMARY_FILE), serial.dumps(summary))


def _analyse(task: Assignment, engine: Engine, record: Record) -> None:
    recipe, rows = task.recipe, load_converted(task.ingested).rows(engine)
    history = {day: _summary(made.file(SUMMARY_FILE)) for day, made in task.baseline.items()}
    analysis = analyse(
        rows,
        options_for(recipe, rows.schema),
        record.folder,
        history=history if recipe.has_history else None,
        date=task.day,
        mutes=recipe.mutes,
        min_days=recipe.baseline.enough_days,
    )
    storage.write_bytes(record.file(ANALYSIS_FILE), ANALYSIS.dump_json(analysis))


@lru_cache(maxsize=40)
def _summary(uri: str) -> Summary:
    """Neighbouring days share nearly all of their baselines, and a committed file never changes."""
    return serial.loads(read_committed(uri), Summary)
