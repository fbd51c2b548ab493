"""The runs that have not finished, and so may still read or write their days."""

import datetime as dt
import time
from collections.abc import Iterable

from pydantic import BaseModel

from avf import storage
from avf_pipeline.store import WAITING_FOR_IO, WHOLE, Store
from avf_pipeline.store.manifest import Versioned

ABANDONED_AFTER = dt.timedelta(days=8)
"""A run that has been silent for longer is dead: no wait or Spark job may last that long."""


class _Baseline(BaseModel):
    days: int


class _Recipe(BaseModel):
    baseline: _Baseline


class RunState(Versioned):
    """The little of run.json that cleaning needs, so that no change of a setting can break it."""

    id: str
    days: list[dt.date]
    recipe: _Recipe
    finished: bool
    touched: float


def open_runs(
    store: Store, name: str, abandoned_after: dt.timedelta = ABANDONED_AFTER
) -> list[RunState]:
    def read(uri: str) -> RunState | None:
        return RunState.parse(content, uri) if (content := storage.read_bytes(uri)) else None

    listed = storage.list_files(store.at("runs", name))
    runs = WAITING_FOR_IO.map(read, [file.uri for file in listed if file.uri.endswith("/run.json")])
    cutoff = time.time() - abandoned_after.total_seconds()
    return [run for run in runs if run and not run.finished and run.touched > cutoff]


def days_in_use(runs: Iterable[RunState]) -> set[str]:
    days = set()
    for run in runs:
        window = [dt.timedelta(back) for back in range(run.recipe.baseline.days + 1)]
        days |= {WHOLE, *(str(day - back) for day in run.days for back in window)}
    return days
