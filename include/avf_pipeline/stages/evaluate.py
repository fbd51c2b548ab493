"""Measure each scored day: against its labels if it has any, and against the day before."""

from functools import partial

from pydantic import BaseModel

from avf import storage
from avf.options import Options
from avf.results import Metrics
from avf_pipeline.analysis import change_from_previous_day, measure
from avf_pipeline.stages.score import load_analysis
from avf_pipeline.store import read_committed
from avf_pipeline.store.cache import StageCache
from avf_pipeline.store.manifest import Record
from avf_pipeline.store.run import Faults, Run


class Evaluation(BaseModel):
    metrics: Metrics | None
    change: dict[str, float] | None


def evaluate(run: Run) -> None:
    cache = StageCache(run)
    faults: Faults = {}
    for day in run.tracked("Evaluating", cache.passed("score", run.days)):
        with run.catching_faults(faults, day):
            build = partial(_measure, cache.made("score", day), run.recipe.options)
            run.store.once(run.name, day, cache.wanted("evaluate", day), build)
    run.end_stage("evaluate", faults)


def load_evaluation(record: Record) -> Evaluation:
    return Evaluation.model_validate_json(read_committed(record.file("evaluation.json")))


def _measure(scored: Record, options: Options, record: Record) -> None:
    analysis = load_analysis(scored)
    found = Evaluation(
        metrics=measure(analysis, options), change=change_from_previous_day(analysis)
    )
    storage.write_bytes(record.file("evaluation.json"), found.model_dump_json().encode())
