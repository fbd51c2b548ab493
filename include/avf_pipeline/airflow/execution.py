"""What happens inside a task: from Airflow's context to a stage, and from its faults back."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable
from functools import cached_property
from typing import Any
from urllib.parse import quote

from airflow.sdk.exceptions import AirflowException, AirflowFailException, AirflowSkipException

from avf import storage
from avf.errors import DataError
from avf.table.engine import Threads
from avf_pipeline.airflow.links import ui_url
from avf_pipeline.airflow.notify import notify
from avf_pipeline.airflow.policy import CAUSE
from avf_pipeline.airflow.targets import use_connection
from avf_pipeline.settings import Dataset
from avf_pipeline.stages.conclude import conclude, outcomes
from avf_pipeline.stages.evaluate import evaluate
from avf_pipeline.stages.ingest import ingest
from avf_pipeline.stages.plan import plan
from avf_pipeline.stages.publish import publish
from avf_pipeline.stages.resolve import resolve
from avf_pipeline.stages.validate import validate
from avf_pipeline.stages.wait import ready
from avf_pipeline.store.cache import StageCache
from avf_pipeline.store.run import Fault, Run, run_id

DAYS_IN_EVENT = 400


def execute(operator: Any, context: Any) -> Any:
    task = _Task(operator, context)
    try:
        use_connection(task.dataset.aws_conn_id)
        stage: Callable[[], Any] = getattr(task, operator.task_id)
        return stage()
    except AirflowSkipException:
        raise
    except Exception as error:
        fault = Fault.of(error)
        context["ti"].xcom_push(CAUSE, fault.cause)
        raise (AirflowFailException if fault.permanent else AirflowException)(fault.cause) from None


class _Task:
    """Each public method is the work of the task of its name, and returns a URI or nothing."""

    def __init__(self, operator: Any, context: Any) -> None:
        self.operator, self.context, self.ti = operator, context, context["ti"]

    @cached_property
    def dataset(self) -> Dataset:
        return self.operator.dataset_of(self.context["params"])

    def resolve(self) -> str:
        run = self._new_run()
        if not storage.stat(run.uri):
            Run.start(self.dataset, run.days, run.id, run.url)
        return run.uri

    def wait(self) -> bool:
        run = self._run()
        run.report_progress("Waiting for the completion marker")
        return ready(self.dataset, run.days, dt.datetime.now(dt.UTC))

    def ingest(self) -> None:
        fresh = self._begun()
        run = Run.start(self.dataset, fresh.days, fresh.id, fresh.url)
        ingest(run, Threads(), self.dataset, self.dataset.worker_limit)
        _show_state(run, "ingest")

    def validate(self) -> None:
        run = self._run()
        run.choose_suite(self.dataset.suite)
        validate(run, Threads())
        _show_state(run, "validate")

    def plan(self) -> str:
        if spec := plan(self._run()):
            return spec
        raise AirflowSkipException("There is nothing new to score")

    def evaluate(self) -> None:
        run = self._run()
        evaluate(run)
        _show_state(run, "evaluate")

    def publish(self) -> str | None:
        run = self._run_with_crashes()
        publish(run)
        if not run.published:
            return None
        days = sorted(run.published.items())[-DAYS_IN_EVENT:]
        summary = days[-1][1].summary
        statuses = {str(day): edition.status for day, edition in days}
        for asset in self.operator.outlets:
            self.context["outlet_events"][asset].extra = {"days": statuses, "summary": summary}
        return summary

    def notify(self) -> None:
        notify(self.dataset, outcomes(self._run_with_crashes(or_blank=True)), self.context)

    def conclude(self) -> None:
        if not self.ti.xcom_pull("resolve"):
            raise DataError(self._crashes().get("resolve", "The resolve task did not finish"))
        run = self._run_with_crashes()
        conclude(run)
        if cause := run.crashes.get("notify") or run.crashes.get("publish"):
            raise DataError(cause)

    def _new_run(self) -> Run:
        dag_run, params = self.context["dag_run"], self.context["params"]
        days = resolve(
            self.dataset,
            dag_run.run_after,
            date=params.get("date"),
            to=params.get("to"),
            partition_key=dag_run.partition_key,
            logical_date=dag_run.logical_date,
        )
        # `avf run` names its run, so as to follow it. It has no server to link to.
        if key := (dag_run.conf or {}).get("run_key"):
            return Run.of(self.dataset, days, run_id(key))
        url = ui_url(f"/dags/{dag_run.dag_id}/runs/{quote(dag_run.run_id, safe='')}")
        return Run.of(self.dataset, days, run_id(dag_run.run_id, dag_run.run_after), url)

    def _begun(self) -> Run:
        if not self.ti.xcom_pull("resolve"):
            raise AirflowSkipException("The run did not begin")
        return self._new_run()

    def _run(self) -> Run:
        return Run.resume(self._begun().uri)

    def _run_with_crashes(self, or_blank: bool = False) -> Run:
        blank = or_blank and not self.ti.xcom_pull("resolve")
        run = self._new_run() if blank else self._run()
        run.crashes = self._crashes()
        return run

    def _crashes(self) -> dict[str, str]:
        upstream = self.operator.get_flat_relative_ids(upstream=True)
        return {name: cause for name in upstream if (cause := self.ti.xcom_pull(name, key=CAUSE))}


def _show_state(run: Run, stage: str) -> None:
    """If no day is left, turn the task red that stopped the last of them, and skip later ones."""
    cache = StageCache(run)
    stops = [None if day in run.deferred else cache.stop(day, stage) for day in run.days]
    if all(stops):
        if causes := [stop.cause for stop in stops if stop and stop.stage == stage]:
            raise DataError(causes[0])
        raise AirflowSkipException("No day came this far")
