"""spark-submit from the worker."""

import os
import subprocess
import sys
from pathlib import Path
from shutil import which
from types import SimpleNamespace

import pytest
from airflow.sdk.exceptions import AirflowFailException
from structlog.testing import capture_logs

from avf import storage
from avf_pipeline.cluster.launch import run_job
from avf_pipeline.settings.spark import SparkSettings
from tests.emr.support import (
    SECRET,
    Attempt,
    Script,
    add_connection,
    until,
    without_default_credentials,
)


@pytest.mark.spark
def test_a_connection_reaches_the_job_unseen_and_its_fault_is_one_line(emr, store, monkeypatch):
    connection = add_connection(monkeypatch, emr.endpoint)
    spark = SparkSettings(target="local")
    dataset = SimpleNamespace(name="a", store=store, spark=spark, aws_conn_id=connection)
    without_default_credentials(monkeypatch)
    monkeypatch.setenv("PATH", f"{Path(which('java')).parent}:/usr/bin:/bin")
    # Only with the connection can the job learn that the spec is missing, and report it.
    with capture_logs() as log, pytest.raises(AirflowFailException) as raised:
        Attempt(dataset, storage.join(store, "spec.json")).start()
    assert str(raised.value).startswith(f"{store}/spec.json: ")
    assert "\n" not in str(raised.value)
    assert "spark.driver.bindAddress=127.0.0.1" in repr(log)
    assert SECRET not in repr(log)


@pytest.mark.parametrize("victim", ["jvm", "task"])
def test_the_driver_does_not_outlive_a_killed_jvm_or_task(victim, tmp_path):
    script = Script(tmp_path / "script")
    script.hold()
    driver = (
        "from avf_pipeline.cluster.launch.run_job import main;"
        "main('spec', 'tests.emr.scripted_job')"
    )
    with subprocess.Popen(["sleep", "300"]) as task:
        jvm = subprocess.Popen(
            ["sh", "-c", '"$@"; exit $?', "jvm", sys.executable, "-c", driver],
            cwd=Path(__file__).parents[2],
            env=os.environ | {"SCRIPT": str(script.folder), run_job.OWNER_PID: str(task.pid)},
            stdout=subprocess.PIPE,
        )
        try:
            until(lambda: script.runs)
            killed = {"jvm": jvm, "task": task}[victim]
            killed.kill()
            killed.wait()
            # The pipe closes when the driver has gone.
            jvm.communicate(timeout=30)
        finally:
            script.succeed()
            task.kill()
