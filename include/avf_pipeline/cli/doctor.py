"""Checks of everything a run depends on. Each failure says how to fix it."""

import re
import subprocess
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from botocore.exceptions import BotoCoreError, ClientError

from avf import storage
from avf.errors import AvfError, SettingError
from avf.spark.java import require_java
from avf_pipeline.cli.credentials import job_service, use_credentials
from avf_pipeline.cluster.bundle import find_bundle
from avf_pipeline.cluster.launch.versions import require_matching_client
from avf_pipeline.settings import Dataset

JAVA_VERSIONS = (17, 21)
FIX_JAVA = "install Java 17 (on Debian, openjdk-17-jre-headless) or point JAVA_HOME at it"
FIX_CREDENTIALS = (
    "run as a role, set AWS_PROFILE or AWS_ACCESS_KEY_ID, or name a connection in aws_conn_id"
)
FIX_STORE = "set `store` or AVF_STORE to a folder or bucket that this user may read and write"
FIX_TARGET = "check spark.region and the target's id, and attach the stack's AirflowPolicy"
FIX_JOB = "the job's role needs the stack's JobPolicy, and its network a route to S3"
FIX_SPARK = "check spark.master and spark.conf, and that the executors reach the store"


@dataclass(frozen=True)
class Finding:
    subject: str
    result: Literal["ok", "note", "FAIL"]
    text: str

    @property
    def passed(self) -> bool:
        return self.result != "FAIL"


def examine(dataset: Dataset) -> Iterator[Finding]:
    """Stops at a failure that would make every later check fail too."""
    spark = dataset.spark
    if not spark.on_emr:
        yield check_java(needed=spark.named)
    if storage.is_s3(dataset.store) or storage.is_s3(dataset.location):
        yield (found := _check("credentials", lambda: _credentials(dataset), FIX_CREDENTIALS))
        if not found.passed:
            return
    yield (found := check_store(dataset.store))
    if found.passed and (spark.on_emr or spark.bundle):
        yield _check("bundle", lambda: find_bundle(spark, dataset.store).uri, FIX_STORE)
    if spark.on_emr:
        yield (found := _check(spark.target, lambda: job_service(dataset).check(), FIX_TARGET))
        if found.passed and spark.target == "emr-serverless":
            yield _check_capacity(dataset)


def check_job(dataset: Dataset, report: Callable[[str], None]) -> Finding:
    from avf_pipeline.cli.doctor_job import run_probe

    fix = FIX_JOB if dataset.spark.on_emr else FIX_SPARK
    return _check("job", lambda: run_probe(dataset, report), fix)


def check_java(needed: bool) -> Finding:
    found = _check("Java", _java, FIX_JAVA)
    if found.passed or needed:
        return found
    return Finding("Java", "note", f"only large days need it. {found.text}")


def _check_capacity(dataset: Dataset) -> Finding:
    from avf_pipeline.airflow.targets.connection import aws_client
    from avf_pipeline.cluster.emr.capacity import vcpu_quota
    from avf_pipeline.cluster.emr.serverless import Serverless

    service = job_service(dataset)
    assert isinstance(service, Serverless)
    try:
        quota = vcpu_quota(aws_client("service-quotas", dataset.spark, dataset.aws_conn_id))
        unread = None
    except (BotoCoreError, ClientError) as error:
        quota, unread = None, error
    found = _check("capacity", lambda: service.capacity().check(quota), FIX_TARGET)
    if found.passed and unread:
        return Finding("capacity", "note", f"{found.text}. The vCPU quota is unknown: {unread}")
    return found


def check_store(store: str) -> Finding:
    return _check("store", lambda: _store(store), FIX_STORE)


def _check(subject: str, probe: Callable[[], str], fix: str) -> Finding:
    try:
        return Finding(subject, "ok", probe())
    except SettingError as error:
        # After a semicolon, a message already gives its own fix.
        return Finding(subject, "FAIL", str(error) if "; " in str(error) else f"{error}; {fix}")
    except (AvfError, BotoCoreError, ClientError, OSError) as error:
        return Finding(subject, "FAIL", f"{' '.join(str(error).split()).rstrip('.')}; {fix}")


def _java() -> str:
    java = require_java()
    banner = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    version = re.search(r'version "((\d+)[^"]*)"', banner)
    if not version:
        raise SettingError(f"{java} does not run")
    if int(version[2]) not in JAVA_VERSIONS:
        raise SettingError(f"{java} is version {version[1]}, and Spark 4 needs 17 or 21")
    require_matching_client()
    return f"{version[1]} at {java}"


def _credentials(dataset: Dataset) -> str:
    use_credentials(dataset)
    if dataset.aws_conn_id:
        return f"from the Airflow connection {dataset.aws_conn_id}"
    import boto3

    session = boto3.Session()
    credentials = session.get_credentials()
    if credentials is None:
        raise SettingError("none were found")
    return f"from {credentials.method}"


def _store(store: str) -> str:
    probe = storage.join(store, f".doctor-{uuid.uuid4().hex}")
    storage.write_bytes(probe, b"first")
    try:
        storage.list_files(storage.join(store, "bundles"))
        if storage.is_s3(store) and not _refuses_a_stale_write(probe):
            raise SettingError(
                f"{store} ignores conditional writes, so a stale task could replace a newer "
                "result; use S3, or a server that honours If-Match"
            )
    finally:
        storage.delete(probe)
    return f"{store} can be read and written"


def _refuses_a_stale_write(uri: str) -> bool:
    def change(content: bytes | None) -> bytes | None:
        if content != b"first":
            return None
        storage.write_bytes(uri, b"newer")
        return b"stale"

    return storage.update(uri, change) == b"newer"
