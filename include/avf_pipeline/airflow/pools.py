"""A listener in the scheduler that finds a pool that does not exist.

Airflow would leave `score` waiting for it for ever, and a task may not read the list of pools. So
this leaves a note, which `plan` turns into an error.
"""

from typing import Any

from airflow.listeners import hookimpl

from avf.errors import did_you_mean
from avf_pipeline.airflow.policy import POOL_FAULT


@hookimpl
def on_dag_run_running(dag_run: Any, msg: str) -> None:
    from airflow.models import Pool
    from airflow.models.xcom import XComModel
    from sqlalchemy import delete, select
    from sqlalchemy.orm import object_session

    session = object_session(dag_run)
    if session is None or not dag_run.dag_id.startswith("avf_"):
        return
    if (score := dag_run.get_task_instance("score", session=session)) is None:
        return
    note = {"dag_id": score.dag_id, "run_id": score.run_id, "task_id": "score", "key": POOL_FAULT}
    session.execute(delete(XComModel).filter_by(**note))
    pools = list(map(str, session.scalars(select(Pool.pool))))
    if score.pool not in pools:
        fault = f"pool: Airflow has no pool {score.pool!r}{did_you_mean(score.pool, pools)}"
        session.add(XComModel(dag_run_id=dag_run.id, map_index=-1, value=fault, **note))
