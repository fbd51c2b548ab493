"""Jobs that are safe to retry.

No job id is ever recorded. A job's name says which run and which request it serves, and EMR's own
listing is the only record, so there is no moment between submitting and recording to crash in.
"""

import hashlib
import os
import pkgutil
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar, Literal

from botocore.exceptions import ClientError

from avf import storage
from avf.errors import SettingError
from avf_pipeline.cluster.bundle import Bundle
from avf_pipeline.cluster.emr.sizing import Workload
from avf_pipeline.settings.spark import TARGETS, SparkSettings

State = Literal["running", "stopping", "succeeded", "failed"]

RETRIES = {"retries": {"mode": "standard", "total_max_attempts": 10}}
# AWS does not document how EMR treats quotes, spaces or braces in an argument, so none is sent.
PLAIN = re.compile(r"[\w/:.=+@-]+", re.ASCII)


@dataclass(frozen=True)
class Job:
    id: str
    name: str
    state: State
    """`running` includes waiting for machines, and `failed` includes cancelled."""
    detail: str = ""

    @property
    def alive(self) -> bool:
        return self.state in ("running", "stopping")


@dataclass(frozen=True)
class Submission:
    name: str
    bundle: Bundle
    spec_uri: str
    workload: Workload = field(default_factory=Workload)
    module: str | None = None
    """The one whose `main` gets the spec, if not the daily job's."""

    def __post_init__(self) -> None:
        for uri in (self.spec_uri, self.bundle.uri):
            if not PLAIN.fullmatch(uri):
                raise SettingError(
                    f"store: EMR may misread the address {uri}; "
                    "use one of only letters, digits and / . _ - = + @"
                )

    @property
    def arguments(self) -> list[str]:
        return [self.spec_uri, *filter(None, [self.module])]


class JobService(ABC):
    """One way to run jobs on EMR, through a boto3 client of the API that `api` names."""

    api: ClassVar[str]

    def __init__(self, client: Any, spark: SparkSettings, store: str) -> None:
        self.client = client
        self.spark = spark
        self.region: str = client.meta.region_name
        self.log_uri = (spark.logs or storage.join(store, "spark-logs")).rstrip("/")

    @abstractmethod
    def find(self, prefix: str) -> list[Job]:
        """The live and the recent jobs whose names start so."""

    @abstractmethod
    def describe(self, job_id: str) -> Job: ...

    @abstractmethod
    def submit(self, submission: Submission, token: str) -> str:
        """Return the job's id. An API that takes a token starts one job for all calls with it."""

    @abstractmethod
    def cancel(self, job_id: str) -> None:
        """Ask for the job to stop, without waiting."""

    @abstractmethod
    def logs(self, job_id: str) -> str:
        """Where a person finds the job's output."""

    @abstractmethod
    def check(self) -> str:
        """Describe the target, or raise `SettingError` with the fix. Starts nothing."""

    def stop(self, job_id: str) -> None:
        try:
            self.cancel(job_id)
        except ClientError:
            # It may have ended by itself meanwhile.
            if self.describe(job_id).state == "running":
                raise

    def stop_all(self, prefix: str) -> list[Job]:
        running = [job for job in self.find(prefix) if job.state == "running"]
        for job in running:
            self.stop(job.id)
        return running

    def start(self, submission: Submission, earlier: Sequence[Job]) -> str:
        """Submit. Two callers that saw the same earlier jobs send the same token."""
        return self.submit(submission, digest(submission.name, *sorted(j.id for j in earlier)))

    def named(self, prefix: str, listing: str, key: str, **filters: Any) -> list[dict[str, Any]]:
        """The entries whose names start so, from every page of a listing."""
        entries = self.client.get_paginator(listing).paginate(**filters).search(f"{key} || `[]`")
        # A job that starts while the pages are read can push another onto two of them.
        unique = {entry.get("Id") or entry["id"]: entry for entry in entries}
        return [e for e in unique.values() if e.get("Name", e.get("name", "")).startswith(prefix)]

    def oldest_of_interest(self) -> datetime:
        """Bounds listings. A job may queue for up to a day, and then run out its time."""
        return datetime.now(UTC) - timedelta(hours=self.spark.timeout_hours, days=2)


def service_class(target: str) -> type[JobService]:
    return pkgutil.resolve_name(str(TARGETS[target].service))


def triage(jobs: Sequence[Job], name: str) -> tuple[Job | None, list[Job]]:
    """Of one run's jobs: the one that serves the request `name`, and the live ones in its way."""
    usable = [job for job in jobs if job.name == name and job.state in ("succeeded", "running")]
    kept = min(usable, key=lambda job: (job.state != "succeeded", job.id), default=None)
    return kept, [job for job in jobs if job.alive and job is not kept]


def name_prefix(dataset: str, *identity: object) -> str:
    """What the names of all jobs of one run start with. EMR allows 256 characters."""
    return f"avf-{dataset[:100]}-{digest(dataset, *identity)}-"


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def region_or_default(named: str | None) -> str | None:
    """Of the two variables, botocore reads only AWS_DEFAULT_REGION."""
    return named or os.getenv("AWS_DEFAULT_REGION") or os.getenv("AWS_REGION")


def console(region: str) -> str:
    domains = {"cn": "amazonaws.cn", "us-gov": "amazonaws-us-gov.com"}
    domain = next((d for start, d in domains.items() if region.startswith(start)), "aws.amazon.com")
    return f"https://console.{domain}/emr/home?region={region}"
