"""The `score` task: one Spark job, run wherever the data set's `spark:` key says."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from avf_pipeline.airflow.targets.connection import connect, use_connection
from avf_pipeline.airflow.targets.hosted import require_shared_store

if TYPE_CHECKING:
    from airflow.sdk import BaseOperator, XComArg

    from avf_pipeline.settings import Dataset

__all__ = ["connect", "require_shared_store", "score_task", "use_connection"]


def score_task(
    dataset: Dataset, spec_uri: XComArg | str, **task_kwargs: Any
) -> tuple[BaseOperator, BaseOperator]:
    """Add the target's tasks to the current DAG. Return the first of them, and `score`."""
    if dataset.spark.on_emr:
        from avf_pipeline.airflow.targets.emr import add_tasks
    else:
        from avf_pipeline.airflow.targets.local import add_tasks

    # Unlike max_active_runs, this limit also holds across backfills.
    defaults = {"task_id": "score", "max_active_tis_per_dag": dataset.spark.max_parallel}
    score = add_tasks(dataset, spec_uri, **defaults | task_kwargs)
    return score, score
