"""Measure each scored day: against its labels and the day before, and earlier days by answers."""

from functools import partial

from pydantic import BaseModel

from avf.options import Options
from avf.results import Metrics
from avf_pipeline.analysis.evaluation import change_from_previous_day, measure, precision_of
from avf_pipeline.outcome import Precision
from avf_pipeline.stages.score import load_analysis
from avf_pipeline.store.answers import DayAnswers
from avf_pipeline.store.cache import StageCache
from avf_pipeline.store.manifest import Record
from avf_pipeline.store.run import Faults, Run

EVALUATION_FILE = "evaluation.json"


class Evaluation(BaseModel):
    metrics: Metrics | None
    change: dict[str, float] | None
    past_precision: Precision | None = None


def evaluate(run: Run) -> None:
    cache = StageCache(run)
    faults: Faults = {}
    for day in run.tracked("Evaluating", cache.passed("score", run.days)):
        with run.catching_faults(faults, day):
            scored, answers = cache.made("score", day), cache.answers(day)
            build = partial(_measure, scored, run.recipe.options, answers)
            run.store.once(run.name, day, cache.wanted("evaluate", day), build)
    run.end_stage("evaluate", faults)


def load_evaluation(record: Record) -> Evaluation:
    return record.read(EVALUATION_FILE, Evaluation)


def _measure(scored: Record, options: Options, answers: DayAnswers, record: Record) -> None:
    analysis = load_analysis(scored)
    found = Evaluation(
        metrics=measure(analysis, options),
        change=change_from_previous_day(analysis),
        past_precision=precision_of(answers.rows),
    )
    record.write(EVALUATION_FILE, found)
