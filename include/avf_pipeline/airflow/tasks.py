"""Each stage as an Airflow task. The stages load only when they run, so that DAGs parse fast."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from airflow.sdk import Asset, BaseOperator, BaseSensorOperator

from avf_pipeline.airflow import policy
from avf_pipeline.airflow.links import ReportLink
from avf_pipeline.airflow.targets import score_task
from avf_pipeline.settings import Dataset

if TYPE_CHECKING:
    from airflow.sdk import Context

FromForm = Callable[[Mapping[str, Any]], Dataset]


class Stage(BaseOperator):
    """Runs the stage that its task id names, on the run that `resolve` began."""

    def __init__(self, *, dataset_of: FromForm, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dataset_of = dataset_of

    def execute(self, context: Context) -> Any:
        from avf_pipeline.airflow.execution import execute

        return execute(self, context)


class Publish(Stage):
    operator_extra_links = (ReportLink(),)


class Wait(BaseSensorOperator):
    def __init__(self, *, dataset_of: FromForm, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dataset_of = dataset_of

    def poke(self, context: Context) -> bool:
        from avf_pipeline.airflow.execution import execute

        return execute(self, context)


class Tasks:
    """Adds the tasks of one data set to the current DAG."""

    def __init__(self, dataset: Dataset, from_form: FromForm | None = None) -> None:
        self.dataset = dataset
        self.dataset_of = from_form or (lambda _: dataset)

    def stage(self, name: str, kind: type[Stage] = Stage, **kwargs: Any) -> BaseOperator:
        return kind(
            task_id=name,
            dataset_of=self.dataset_of,
            trigger_rule="all_done",
            execution_timeout=policy.TASK_TIMEOUT,
            max_active_tis_per_dag=policy.TASKS_AT_ONCE,
            **kwargs,
        )

    def wait(self) -> list[BaseOperator]:
        """A sensor that frees its worker between looks, if the data set has a completion marker."""
        if not self.dataset.marker:
            return []
        sensor = Wait(
            task_id="wait",
            dataset_of=self.dataset_of,
            trigger_rule="all_done",
            mode="reschedule",
            poke_interval=min(60, max(1, self.dataset.wait_hours * 360)),
        )
        return [sensor]

    def score(self, plan: BaseOperator) -> tuple[BaseOperator, BaseOperator]:
        """The scoring job. It is skipped, cluster and all, unless `plan` gives it a spec."""
        hours = dt.timedelta(hours=self.dataset.spark.timeout_hours)
        return score_task(
            self.dataset,
            plan.output,
            pool=self.dataset.pool,
            execution_timeout=hours + dt.timedelta(hours=1),
            on_failure_callback=_push_cause,
        )

    def publish(self) -> BaseOperator:
        return self.stage("publish", Publish, outlets=[Asset(f"avf/{self.dataset.name}")])


def _push_cause(context: Context) -> None:
    if error := context.get("exception"):
        context["ti"].xcom_push(policy.CAUSE, str(error)[:500])
