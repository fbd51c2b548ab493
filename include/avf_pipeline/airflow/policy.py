"""The rules that every DAG of the product follows."""

import datetime as dt
import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from avf import storage
from avf_pipeline.airflow.assets import with_assets
from avf_pipeline.airflow.timetable import DailyData
from avf_pipeline.settings import Dataset, project_folder

CAUSE = "cause"
"""The XCom key under which a failed task says why. It is there even if the store is not."""
POOL_FAULT = "pool_fault"
"""The XCom key under which the scheduler notes that the pool of `score` does not exist."""
LONGEST_TAG = 100
TASK_TIMEOUT = dt.timedelta(hours=12)
TASKS_AT_ONCE = 3
"""Of one stage of one DAG. Unlike max_active_runs, this also holds across backfills."""


def project(dag_file: str) -> Path:
    return project_folder(None if os.getenv("AVF_PROJECT") else Path(dag_file).parent.parent)


def one_dataset_only() -> bool:
    """Whether this is `avf run`, which starts sooner without the other DAGs."""
    return bool(os.getenv("AVF_DATASET"))


def timetable(dataset: Dataset) -> Any:
    """The DAG's schedule: by the clock, by assets, both or neither."""
    daily = DailyData(dataset.timezone, dataset.run_at, dataset.last_day)
    return with_assets(dataset, None if dataset.schedule == "manual" else daily)


def common(dataset: Dataset) -> dict[str, Any]:
    return {
        "tags": ["avf", *_downloads(dataset)],
        "catchup": False,
        "max_active_runs": TASKS_AT_ONCE,
        "default_args": {"retries": dataset.retries, "retry_exponential_backoff": 2},
    }


def _downloads(dataset: Dataset) -> list[str]:
    """A tag, since Airflow's list of DAGs shows a description only on hover."""
    if not storage.is_http(dataset.location):
        return []
    address = urlsplit(storage.shown(dataset.location))
    return [f"downloads {address.path.rpartition('/')[2]} from {address.netloc}"[:LONGEST_TAG]]
