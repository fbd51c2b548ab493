"""The `emr-cluster` target: a step on a cluster that already runs."""

import math
import re
import shlex
from typing import Any

from avf import storage
from avf.errors import SettingError
from avf_pipeline.cluster.bundle import BUNDLED_PYTHON, SCRIPT, UNPACKED_AS
from avf_pipeline.cluster.emr.jobs import Job, JobService, State, Submission, console
from avf_pipeline.cluster.launch.run_job import OWNER_PID
from avf_pipeline.settings.spark import SparkSettings

TOO_OLD = {
    r"emr-[4-6]\.": "runs a Linux too old for the job's libraries",
    r"emr-7\.0\.": "has no Python 3.11",
}
UP = ("STARTING", "BOOTSTRAPPING", "RUNNING", "WAITING")
STATES: dict[str, State] = {
    "PENDING": "running",
    "RUNNING": "running",
    "CANCEL_PENDING": "stopping",
    "COMPLETED": "succeeded",
    "CANCELLED": "failed",
    "FAILED": "failed",
    "INTERRUPTED": "failed",
}

# Client mode, because cancelling a step ends only its processes on the primary node: a driver
# inside YARN would run on beside the retry. So the driver's copy of the bundle is unpacked here.
STEP_SCRIPT = """\
# command-runner.jar, the one process that a cancellation signals.
export {owner_pid}=$PPID
folder=$(mktemp -d)
trap 'rm -rf $folder' EXIT
cd $folder
aws s3 cp --only-show-errors {archive} bundle.tar.gz
mkdir {unpacked}
tar -xzf bundle.tar.gz -C {unpacked}
timeout --foreground {seconds}s {command}
"""


def prepare_step(
    submission: Submission, spark: SparkSettings, region: str, on_failure: str
) -> dict[str, Any]:
    """Write the step's script beside the spec, and return the step that runs it."""
    conf = submission.workload.conf(spark.conf) | {
        "spark.pyspark.python": BUNDLED_PYTHON,
        "spark.pyspark.driver.python": BUNDLED_PYTHON,
        "spark.executorEnv.AWS_DEFAULT_REGION": region,
    }
    command = [
        *("spark-submit", "--deploy-mode", "client", "--name", submission.name),
        *("--archives", f"bundle.tar.gz#{UNPACKED_AS}"),
        *(part for key, value in conf.items() for part in ("--conf", f"{key}={value}")),
        f"{UNPACKED_AS}/code/{SCRIPT}",
        *submission.arguments,
    ]
    script = STEP_SCRIPT.format(
        owner_pid=OWNER_PID,
        archive=submission.bundle.archive,
        unpacked=UNPACKED_AS,
        seconds=math.ceil(spark.timeout_hours * 3600),
        command=shlex.join(command),
    )
    storage.write_bytes(uri := f"{submission.spec_uri}.sh", script.encode())
    # Each step has a working folder of its own.
    fetch_and_run = f"set -e; export AWS_DEFAULT_REGION={region}; aws s3 cp {uri} job; . ./job"
    return {
        "Name": submission.name,
        "ActionOnFailure": on_failure,
        "HadoopJarStep": {"Jar": "command-runner.jar", "Args": ["bash", "-c", fetch_and_run]},
    }


def step_job(step: dict[str, Any]) -> Job:
    status = step["Status"]
    failure = status.get("FailureDetails", {})
    words = (
        status["State"],
        status.get("StateChangeReason", {}).get("Message"),
        failure.get("Reason"),
        failure.get("Message"),
    )
    return Job(step["Id"], step["Name"], STATES[status["State"]], ": ".join(filter(None, words)))


def resend_only_when_throttled(client: Any, operation: str) -> None:
    """The call takes no token, so boto3's resending after a lost reply would start a second job."""

    def decide(response: Any = None, **_: Any) -> bool | None:
        code = response[1].get("Error", {}).get("Code", "") if response else ""
        return None if "Throttl" in code else False

    client.meta.events.register_first(f"needs-retry.emr.{operation}", decide)


def require_recent_release(release: str, setting: str) -> None:
    for pattern, lack in TOO_OLD.items():
        if re.match(pattern, release):
            raise SettingError(f"{setting}: {release} {lack}; use {SparkSettings().release}")


class Steps(JobService):
    api = "emr"

    def __init__(self, client: Any, spark: SparkSettings, store: str) -> None:
        super().__init__(client, spark, store)
        self.cluster = {"ClusterId": spark.cluster_id}
        resend_only_when_throttled(client, "AddJobFlowSteps")

    def find(self, prefix: str) -> list[Job]:
        return list(map(step_job, self.named(prefix, "list_steps", "Steps", **self.cluster)))

    def describe(self, job_id: str) -> Job:
        return step_job(self.client.describe_step(**self.cluster, StepId=job_id)["Step"])

    def submit(self, submission: Submission, token: str) -> str:
        self.check()
        step = prepare_step(submission, self.spark, self.region, on_failure="CONTINUE")
        reply = self.client.add_job_flow_steps(JobFlowId=self.spark.cluster_id, Steps=[step])
        return reply["StepIds"][0]

    def cancel(self, job_id: str) -> None:
        self.client.cancel_steps(**self.cluster, StepIds=[job_id])

    def logs(self, job_id: str) -> str:
        page = f"{console(self.region)}#/clusterDetails/{self.spark.cluster_id}"
        folder = self.client.describe_cluster(**self.cluster)["Cluster"].get("LogUri")
        if not folder:
            return f"/mnt/var/log/hadoop/steps/{job_id}/ on the primary node, and {page}"
        folder = folder.replace("s3n://", "s3://").rstrip("/")
        return f"{folder}/{self.spark.cluster_id}/steps/{job_id}/ and {page}"

    def check(self) -> str:
        cluster = self.client.describe_cluster(**self.cluster)["Cluster"]
        name, state = self.spark.cluster_id, cluster["Status"]["State"]
        if state not in UP:
            raise SettingError(f"spark.cluster_id: {name} is {state}; name a running cluster")
        if "spark" not in (app["Name"].lower() for app in cluster["Applications"]):
            raise SettingError(f"spark.cluster_id: {name} has no Spark; name a cluster with it")
        require_recent_release(cluster["ReleaseLabel"], "spark.cluster_id")
        return f"cluster {name}, {cluster['ReleaseLabel']}, {state}"
