"""The EMR targets: `score` submits or reattaches and then defers, `stop_spark` sweeps up."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

from airflow.sdk import BaseOperator
from airflow.sdk.exceptions import AirflowException

from avf_pipeline.airflow.errors import task_error, task_errors
from avf_pipeline.airflow.targets.connection import emr_service, use_connection
from avf_pipeline.airflow.targets.trigger import JobEnded
from avf_pipeline.cluster.bundle import find_bundle
from avf_pipeline.cluster.emr.jobs import Job, JobService, Submission, digest, name_prefix, triage
from avf_pipeline.cluster.emr.sizing import Workload
from avf_pipeline.failure import Fault, forget_failure, read_failure

if TYPE_CHECKING:
    from airflow.sdk import Context, XComArg

    from avf_pipeline.settings import Dataset

START_UP = timedelta(hours=1)


def add_tasks(dataset: Dataset, spec_uri: XComArg | str, **task_kwargs: Any) -> BaseOperator:
    # The time limit is spark.timeout_hours, which EMR enforces even if Airflow is gone.
    task_kwargs["execution_timeout"] = None
    score = EmrScoreOperator(dataset=dataset, spec_uri=spec_uri, **task_kwargs)
    stop = EmrStopOperator(dataset=dataset, task_id="stop_spark", retries=5)
    # A teardown runs on every path, and has no say in the run's state.
    score >> stop.as_teardown()
    return score


class _EmrOperator(BaseOperator):
    def __init__(self, *, dataset: Dataset, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dataset_name = dataset.name
        self.store = dataset.store
        self.spark = dataset.spark
        self.aws_conn_id = dataset.aws_conn_id

    @cached_property
    def service(self) -> JobService:
        return emr_service(self.spark, self.store, self.aws_conn_id)

    def prefix(self, context: Context) -> str:
        run = (context["dag_run"].conf or {}).get("run_key") or context["run_id"]
        # With the store, so that two Airflows that share a target leave each other's jobs alone.
        return name_prefix(self.dataset_name, self.store, run)


class EmrScoreOperator(_EmrOperator):
    """A retry reattaches to a live job and resubmits a failed one. Clearing starts a new one."""

    template_fields: Sequence[str] = ("spec_uri",)

    def __init__(self, *, spec_uri: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.spec_uri = spec_uri
        self._killed = False
        self._prefix: str | None = None

    def execute(self, context: Context) -> None:
        self.proceed(context)

    @task_errors()
    def proceed(self, context: Context, event: dict[str, Any] | None = None) -> None:
        self._prefix = self.prefix(context)
        # max_tries stays the same over retries, and grows each time the task is cleared.
        name = self._prefix + digest(self.spec_uri, context["ti"].max_tries)
        jobs = self.service.find(self._prefix)
        job, in_the_way = triage(jobs, name)
        if in_the_way:
            self.log.info("Stopping %s, left by an earlier attempt", in_the_way[0].id)
            self._wait(in_the_way[0].id, then="proceed", stop=True)
        if job and job.state == "succeeded":
            self.log.info("Job %s has already succeeded", job.id)
            return
        job_id = job.id if job else self._submit(name, jobs)
        verb = "Reattached to" if job else "Submitted"
        self.log.info("%s job %s. Logs: %s", verb, job_id, self.service.logs(job_id))
        self._wait(job_id, then="finish")

    def finish(self, context: Context, event: dict[str, Any]) -> None:
        job = Job(**event)
        if job.state == "succeeded":
            self.log.info("Job %s succeeded", job.id)
            return
        summary = f"Job {job.id} ended as {job.detail}. Logs: {self.service.logs(job.id)}"
        self.log.error("%s", summary)
        use_connection(self.aws_conn_id)
        raise task_error(read_failure(self.spec_uri) or Fault(cause=summary))

    def on_kill(self) -> None:
        self._killed = True
        if self._prefix:
            self.service.stop_all(self._prefix)

    def _submit(self, name: str, earlier: list[Job]) -> str:
        use_connection(self.aws_conn_id)
        forget_failure(self.spec_uri)
        bundle = find_bundle(self.spark, self.store)
        submission = Submission(name, bundle, self.spec_uri, Workload.of_spec(self.spec_uri))
        return self.service.start(submission, earlier)

    def _wait(self, job_id: str, then: str, stop: bool = False) -> NoReturn:
        # Airflow lets a task run on after on_kill, so the job may be younger than the kill.
        if self._killed:
            self.service.stop(job_id)
            raise AirflowException(f"The task was killed, and job {job_id} cancelled")
        trigger = JobEnded(self.spark.model_dump(), self.store, self.aws_conn_id, job_id, stop)
        limit = timedelta(hours=self.spark.timeout_hours) + START_UP
        self.defer(trigger=trigger, method_name=then, timeout=limit)


class EmrStopOperator(_EmrOperator):
    """Ends any job or cluster of this run that `score` left behind by dying on its last try."""

    @task_errors()
    def execute(self, context: Context) -> None:
        for job in self.service.stop_all(self.prefix(context)):
            self.log.warning("Stopped job %s, which no task was waiting for", job.id)
