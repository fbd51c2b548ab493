"""A job's share of a Serverless application.

EMR queues a job only past the application's limit on concurrent runs. A job that asks for more
than the capacity or the account's quota fails, so each is held to an equal share.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from botocore.exceptions import ClientError

from avf.errors import SettingError
from avf_pipeline.cluster.emr.sizing import (
    DRIVER,
    INGESTING,
    MOST_EXECUTORS,
    Worker,
    Workload,
    counts_executors,
)

VCPU_QUOTA = {"ServiceCode": "emr-serverless", "QuotaCode": "L-D05C8A75"}
EMR_DEFAULT_WORKER = Worker(cores=4, heap_gb=14, python_gb=2)


@dataclass(frozen=True)
class Capacity:
    cores: float
    memory_gb: float
    disk_gb: float
    runs: int
    """How many jobs may run at once."""

    @classmethod
    def of(cls, application: Mapping[str, Any], max_parallel: int) -> Self:
        def most(resource: str) -> float:
            amount = re.match(r"\d+", application.get("maximumCapacity", {}).get(resource, ""))
            return int(amount[0]) if amount else math.inf

        runs = application.get("schedulerConfiguration", {}).get("maxConcurrentRuns")
        return cls(most("cpu"), most("memory"), most("disk"), runs or max_parallel)

    def conf(self, workload: Workload, chosen: Mapping[str, str]) -> dict[str, str]:
        """All the properties that size a job, then the user's `chosen` ones."""
        driver = _as_chosen(DRIVER, "driver", chosen)
        room = self._executors(driver, _as_chosen(workload.executor, "executor", chosen))
        conf = DRIVER.conf("driver", chosen)
        conf["spark.emr-serverless.executor.disk"] = f"{workload.executor.disk_gb}G"
        if not counts_executors(chosen):
            conf["spark.executor.instances"] = "1"
            conf["spark.dynamicAllocation.initialExecutors"] = "1"
        return conf | workload.conf(chosen, room)

    def check(self, quota: float | None) -> str:
        """Describe the share, or raise `SettingError` if jobs that run at once might fail."""
        room = self._executors(DRIVER, INGESTING)
        if room < 1:
            raise SettingError(
                f"the application's maximum capacity is too small for {self.runs} jobs at once; "
                f"allow each {DRIVER.cores + INGESTING.cores} vCPUs and "
                f"{DRIVER.memory_gb + INGESTING.memory_gb} GB, or allow fewer concurrent runs"
            )
        each = DRIVER.cores + int(min(room, MOST_EXECUTORS)) * INGESTING.cores
        share = f"{self.runs} jobs at once, of up to {each} vCPUs each"
        if quota is not None and self.runs * each > quota:
            raise SettingError(
                f"{share}, would pass the account's quota of {quota:g} and fail; lower the "
                f"application's maximum capacity (the stack's MaximumCores), or ask Service Quotas "
                f"to raise {VCPU_QUOTA['QuotaCode']}"
            )
        return share if quota is None else f"{share}, within the account's quota of {quota:g}"

    def _executors(self, driver: Worker, executor: Worker) -> float:
        return min(
            (getattr(self, kind) / self.runs - getattr(driver, kind)) / getattr(executor, kind)
            for kind in ("cores", "memory_gb", "disk_gb")
        )


def vcpu_quota(client: Any) -> float:
    """The vCPUs that the account's Serverless jobs may use at once, from Service Quotas."""
    try:
        return client.get_service_quota(**VCPU_QUOTA)["Quota"]["Value"]
    except ClientError as error:
        if error.response["Error"]["Code"] != "NoSuchResourceException":
            raise
    return client.get_aws_default_service_quota(**VCPU_QUOTA)["Quota"]["Value"]


def _as_chosen(ours: Worker, role: str, chosen: Mapping[str, str]) -> Worker:
    """A role that the user has sized is taken to have EMR's usual memory for its cores."""
    if ours.conf(role, chosen):
        return ours
    cores = chosen.get(f"spark.{role}.cores", "")
    return Worker(int(cores), 0, 4 * int(cores)) if cores.isdigit() else EMR_DEFAULT_WORKER
