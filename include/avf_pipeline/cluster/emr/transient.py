"""The `emr` target: a cluster for one job.

The cluster is created with its step and ends with it, so here the cluster is the job. It needs no
word from Airflow to go away, and a retry never inherits a broken one.
"""

from typing import Any

from avf.errors import SettingError
from avf_pipeline.cluster.emr.jobs import Job, JobService, State, Submission, console
from avf_pipeline.cluster.emr.steps import (
    UP,
    prepare_step,
    require_recent_release,
    resend_only_when_throttled,
    step_job,
)
from avf_pipeline.settings.spark import SparkSettings

INSTANCE_TYPES = {"x86_64": "m6i.xlarge", "arm64": "m7g.xlarge"}
# EMR's own policy asks for the first. The second marks the clusters that Airflow may terminate.
TAGS = {"for-use-with-amazon-emr-managed-policies": "true", "avf-pipeline": "true"}


class TransientClusters(JobService):
    api = "emr"

    def __init__(self, client: Any, spark: SparkSettings, store: str) -> None:
        super().__init__(client, spark, store)
        resend_only_when_throttled(client, "RunJobFlow")

    def find(self, prefix: str) -> list[Job]:
        # Not filtered by state: EMR may leave out a cluster that changes state meanwhile.
        found = self.named(
            prefix, "list_clusters", "Clusters", CreatedAfter=self.oldest_of_interest()
        )
        return list(map(self._job, found))

    def describe(self, job_id: str) -> Job:
        return self._job(self.client.describe_cluster(ClusterId=job_id)["Cluster"])

    def submit(self, submission: Submission, token: str) -> str:
        self._check_settings()
        spark, extra = self.spark, self.spark.cluster
        tags = {tag["Key"]: tag["Value"] for tag in extra.get("Tags", ())} | TAGS
        request = {
            "ReleaseLabel": spark.release,
            "Applications": [{"Name": "Spark"}],
            "ServiceRole": spark.service_role,
            "JobFlowRole": spark.instance_profile,
            "LogUri": f"{self.log_uri}/",
            **extra,
            # What finds and ends the cluster comes last, so that `spark.cluster` cannot undo it.
            "Name": submission.name,
            "Instances": self._instances(extra.get("Instances", {})),
            "Steps": [prepare_step(submission, spark, self.region, on_failure="TERMINATE_CLUSTER")],
            "AutoTerminationPolicy": {"IdleTimeout": spark.idle_minutes * 60},
            "Tags": [{"Key": key, "Value": value} for key, value in tags.items()],
        }
        return self.client.run_job_flow(**request)["JobFlowId"]

    def cancel(self, job_id: str) -> None:
        self.client.terminate_job_flows(JobFlowIds=[job_id])

    def logs(self, job_id: str) -> str:
        return f"{self.log_uri}/{job_id}/steps/ and {console(self.region)}#/clusterDetails/{job_id}"

    def check(self) -> str:
        self._check_settings()
        alive = len(self.named("avf-", "list_clusters", "Clusters", ClusterStates=list(UP)))
        return f"{self.spark.release}, a cluster for each job; {alive} running now"

    def _check_settings(self) -> None:
        require_recent_release(self.spark.release, "spark.release")
        if "Steps" in self.spark.cluster:
            raise SettingError("spark.cluster: the job is the only step; use BootstrapActions")

    def _instances(self, extra: dict[str, Any]) -> dict[str, Any]:
        spark = self.spark
        chosen: dict[str, Any] = {} if "Ec2SubnetIds" in extra else {"Ec2SubnetId": spark.subnet_id}
        if not extra.keys() & {"InstanceGroups", "InstanceFleets"}:
            kind = spark.instance_type or INSTANCE_TYPES[spark.architecture]
            chosen["InstanceGroups"] = [
                {"InstanceRole": role, "InstanceType": kind, "InstanceCount": count}
                for role, count in (("MASTER", 1), ("CORE", spark.workers))
                if count
            ]
        return (
            chosen | extra | {"KeepJobFlowAliveWhenNoSteps": False, "TerminationProtected": False}
        )

    def _job(self, cluster: dict[str, Any]) -> Job:
        status = cluster["Status"]
        words = [status["State"], status.get("StateChangeReason", {}).get("Message")]
        state: State = "running"
        if status["State"] not in UP:
            # TERMINATED is also how a cancelled or idle cluster ends: only the step tells success.
            steps = self.client.list_steps(ClusterId=cluster["Id"])["Steps"]
            step = next((step_job(s) for s in steps if s["Name"] == cluster["Name"]), None)
            if step and not step.alive:
                state = step.state
                words.append(f"step {step.detail}")
            else:
                state = "stopping" if status["State"] == "TERMINATING" else "failed"
        return Job(cluster["Id"], cluster["Name"], state, ": ".join(filter(None, words)))
