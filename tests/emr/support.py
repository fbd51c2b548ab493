import asyncio
import json
import os
import pkgutil
import subprocess
import sys
import time
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import boto3

from avf import storage
from avf_pipeline.cluster.bundle import library_pins
from tests.emr.harness import ACCOUNT, REGION

EMR_TARGETS = ("emr", "emr-cluster", "emr-serverless")
RELEASE = "emr-7.13.0"
SECRET = "not-a-real-secret-7f3a9c"
SPARK_HOME = Path(find_spec("pyspark").origin).parent


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


def client(api):
    return boto3.client(api, region_name=REGION)


def create_target(target, release=RELEASE, **application):
    """Make what the target needs on AWS, and return its `spark:` settings."""
    settings = {"target": target, "region": REGION, "poll_seconds": 0.05}
    settings["python"] = "{}.{}".format(*sys.version_info)
    if target == "emr-serverless":
        made = client(target).create_application(releaseLabel=release, type="SPARK", **application)
        role = f"arn:aws:iam::{ACCOUNT}:role/job"
        return settings | {"application_id": made["applicationId"], "job_role": role}
    if target == "emr-cluster":
        made = client("emr").run_job_flow(
            Name="shared",
            ReleaseLabel=release,
            Applications=[{"Name": "Spark"}],
            LogUri="s3n://logs/shared/",
            Instances={"InstanceCount": 1, "KeepJobFlowAliveWhenNoSteps": True},
        )
        return settings | {"cluster_id": made["JobFlowId"]}
    roles = {"service_role": "emr", "instance_profile": "job"}
    return settings | roles | {"subnet_id": "subnet-0123", "release": release}


def link_libraries(folder):
    """A bundle's libraries as links to the installed ones: the same set, with no download."""
    folder.mkdir()
    for pin in library_pins():
        found = metadata.distribution(pin.partition("==")[0])
        for name in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
            if not (folder / name).exists():
                (folder / name).symlink_to(found.locate_file(name))
    return folder


class Script:
    """Steers `scripted_job`."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir()
        (self.folder / "runs").touch()

    def hold(self):
        (self.folder / "hold").touch()

    def fail(self, how):
        (self.folder / "fail").write_text(how)

    def succeed(self):
        for name in ("fail", "hold"):
            (self.folder / name).unlink(missing_ok=True)

    @property
    def runs(self):
        return (self.folder / "runs").read_text().splitlines()

    @property
    def options(self):
        """What spark-submit was given."""
        return (self.folder / "options").read_text().splitlines()

    @property
    def overlapped(self):
        return (self.folder / "overlap").exists()


class Attempt:
    """One try of `score`, moved along as Airflow does: a new operator for each resumption."""

    def __init__(self, dataset, spec_uri, max_tries=2, run_id="run"):
        self.dataset, self.spec_uri = dataset, spec_uri
        ti, run = SimpleNamespace(max_tries=max_tries), SimpleNamespace(conf={})
        self.context = {"run_id": run_id, "dag_run": run, "ti": ti}
        self.trigger = self._method = None

    def task(self, task_id="score"):
        from airflow.sdk import DAG

        from avf_pipeline.airflow.targets import score_task

        with DAG("avf_test") as dag:
            score_task(self.dataset, self.spec_uri)
        return dag.task_dict[task_id]

    def start(self, task=None):
        return self._until_deferred((task or self.task()).execute)

    def resume(self):
        event = asyncio.run(asyncio.wait_for(anext(self.trigger.run()), 900))
        return self._until_deferred(getattr(self.task(), self._method), event=event.payload)

    def finish(self):
        while self.trigger:
            self.resume()

    def _until_deferred(self, method, **arguments):
        from airflow.sdk.exceptions import TaskDeferred

        self.trigger = None
        try:
            method(self.context, **arguments)
        except TaskDeferred as deferred:
            path, settings = deferred.trigger.serialize()
            self.trigger = pkgutil.resolve_name(path)(**settings)
            self._method, self.timeout = deferred.method_name, deferred.timeout
        return self


def add_connection(monkeypatch, endpoint):
    extra = {"endpoint_url": endpoint, "region_name": REGION}
    connection = {"conn_type": "aws", "login": "CONNECTION", "password": SECRET, "extra": extra}
    monkeypatch.setenv("AIRFLOW_CONN_WAREHOUSE", json.dumps(connection))
    return "warehouse"


def without_default_credentials(monkeypatch):
    """Leaves a connection as the only way to the loopback server."""
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:9")


def avf(*arguments):
    command = [sys.executable, "-m", "avf_pipeline", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=1200)


def results(outcome):
    """All of a day's result that does not name where it is kept."""
    files = {name: storage.read_bytes(outcome.files[name]) for name in ("outliers", "findings")}
    return outcome.status, outcome.rows, files
