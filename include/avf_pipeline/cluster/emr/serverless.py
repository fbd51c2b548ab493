"""The `emr-serverless` target: a job run of an existing application."""

import math
from typing import Any

import boto3
from botocore.config import Config

from avf import storage
from avf.errors import SettingError
from avf_pipeline.cluster.bundle import BUNDLED_PYTHON, UNPACKED_AS, find_bundle
from avf_pipeline.cluster.emr.capacity import Capacity
from avf_pipeline.cluster.emr.jobs import (
    RETRIES,
    Job,
    JobService,
    State,
    Submission,
    console,
    digest,
    name_prefix,
    region_or_default,
    triage,
)
from avf_pipeline.cluster.emr.sizing import Workload
from avf_pipeline.cluster.emr.steps import require_recent_release
from avf_pipeline.settings.spark import SparkSettings

SHORTEST_TIMEOUT_MINUTES = 5
# Any other state is some kind of waiting or running.
STATES: dict[str, State] = {
    "CANCELLING": "stopping",
    "SUCCESS": "succeeded",
    "FAILED": "failed",
    "CANCELLED": "failed",
}


class Serverless(JobService):
    api = "emr-serverless"

    def __init__(self, client: Any, spark: SparkSettings, store: str) -> None:
        super().__init__(client, spark, store)
        self.application = {"applicationId": spark.application_id}

    def find(self, prefix: str) -> list[Job]:
        runs = self.named(prefix, "list_job_runs", "jobRuns", **self.application, **self._listing())
        return [_job(run["id"], run) for run in runs]

    def describe(self, job_id: str) -> Job:
        return _job(job_id, self.client.get_job_run(**self.application, jobRunId=job_id)["jobRun"])

    def submit(self, submission: Submission, token: str) -> str:
        sized = self.capacity().conf(submission.workload, self.spark.conf)
        conf = {
            "spark.archives": f"{submission.bundle.archive}#{UNPACKED_AS}",
            "spark.emr-serverless.driverEnv.PYSPARK_DRIVER_PYTHON": BUNDLED_PYTHON,
            "spark.emr-serverless.driverEnv.PYSPARK_PYTHON": BUNDLED_PYTHON,
            "spark.executorEnv.PYSPARK_PYTHON": BUNDLED_PYTHON,
            "spark.emr-serverless.driverEnv.AWS_DEFAULT_REGION": self.region,
            "spark.executorEnv.AWS_DEFAULT_REGION": self.region,
        }
        driver = {
            "entryPoint": submission.bundle.script,
            "entryPointArguments": submission.arguments,
            "sparkSubmitParameters": " ".join(f"--conf {k}={v}" for k, v in conf.items()),
        }
        # As a map, since a value with a space or a quote would not survive the one string.
        defaults = {"classification": "spark-defaults", "properties": sized}
        overrides = {
            "applicationConfiguration": [defaults],
            "monitoringConfiguration": {"s3MonitoringConfiguration": {"logUri": self.log_uri}},
        }
        return self.client.start_job_run(
            **self.application,
            **self._mode(),
            name=submission.name,
            clientToken=token,
            executionRoleArn=self.spark.job_role,
            jobDriver={"sparkSubmit": driver},
            configurationOverrides=overrides,
        )["jobRunId"]

    def cancel(self, job_id: str) -> None:
        self.client.cancel_job_run(**self.application, jobRunId=job_id)

    def logs(self, job_id: str) -> str:
        folder = f"{self.log_uri}/applications/{self.spark.application_id}/jobs/{job_id}/"
        return f"{folder} and {console(self.region)}#/serverless"

    def check(self) -> str:
        found = self._usable_application()
        return f"application {found['applicationId']}, {found['releaseLabel']}, {found['state']}"

    def capacity(self) -> Capacity:
        return Capacity.of(self._usable_application(), self.spark.max_parallel)

    def _usable_application(self) -> dict[str, Any]:
        found = self.client.get_application(**self.application)["application"]
        name, state = self.spark.application_id, found["state"]
        if state == "TERMINATED" or found["type"].lower() != "spark":
            raise SettingError(
                f"spark.application_id: {name} is a {state} {found['type']} application; "
                "name a live Spark one"
            )
        if state != "STARTED" and not found.get("autoStartConfiguration", {}).get("enabled", True):
            raise SettingError(f"spark.application_id: {name} is {state}; turn on its auto-start")
        if (architecture := found.get("architecture", "X86_64").lower()) != self.spark.architecture:
            raise SettingError(
                f"spark.architecture: {name} runs on {architecture}; set it and run `avf bundle`"
            )
        require_recent_release(found["releaseLabel"], "spark.application_id")
        return found

    def _listing(self) -> dict[str, Any]:
        return {"createdAtAfter": self.oldest_of_interest()}

    def _mode(self) -> dict[str, Any]:
        minutes = math.ceil(self.spark.timeout_hours * 60)
        return {"executionTimeoutMinutes": max(minutes, SHORTEST_TIMEOUT_MINUTES)}


class _Streams(Serverless):
    """Job runs that have no time limit, and that EMR restarts when they fail."""

    def _listing(self) -> dict[str, Any]:
        return {"mode": "STREAMING"}

    def _mode(self) -> dict[str, Any]:
        return {"mode": "STREAMING", "retryPolicy": {"maxFailedAttemptsPerHour": 5}}


def start_streaming(
    spark: SparkSettings, store: str, name: str, module: str, spec: str
) -> tuple[Job, str]:
    """Keep `module.main(SPEC_URI)` running from the bundle. Return its job run and its logs.

    Calling again returns the run that is live, since two must not share a checkpoint.
    """
    if spark.target != "emr-serverless":
        raise SettingError(f"spark.target: a stream needs emr-serverless, not {spark.target}")
    region = region_or_default(spark.region)
    client = boto3.client(_Streams.api, region_name=region, config=Config(**RETRIES))
    service = _Streams(client, spark, store)
    bundle = find_bundle(spark, store)
    prefix = name_prefix(name, store, "stream")
    job_name = prefix + digest(bundle.uri, module, spec, spark.conf)
    earlier = service.find(prefix)
    job, others = triage([job for job in earlier if job.alive], job_name)
    if others:
        raise SettingError(
            f"the stream {name} is live with other code or settings; stop it first: aws "
            f"emr-serverless cancel-job-run --application-id {spark.application_id} "
            f"--job-run-id {others[0].id}"
        )
    if job is None:
        spec_uri = storage.join(store, "streams", f"{job_name}.json")
        submission = Submission(job_name, bundle, spec_uri, Workload(ingests=True), module)
        storage.write_bytes(spec_uri, spec.encode())
        job = service.describe(service.start(submission, earlier))
    return job, service.logs(job.id)


def _job(job_id: str, run: dict[str, Any]) -> Job:
    detail = ": ".join(filter(None, (run["state"], run.get("stateDetails"))))
    return Job(job_id, run["name"], STATES.get(run["state"], "running"), detail)
