import datetime as dt

import pytest
from click.testing import CliRunner

from avf import storage
from avf_pipeline.cli import main
from avf_pipeline.cluster.bundle import Bundle, build, code_files
from tests.emr.nodes import PYTHON, Node
from tests.emr.support import (
    SECRET,
    SPARK_HOME,
    add_connection,
    create_target,
    without_default_credentials,
)
from tests.pipeline.support import Project

pytestmark = pytest.mark.emr


def doctor(project, *options, told=""):
    command = ["doctor", str(project.file), *options]
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert told in result.output
    failures = [line for line in result.output.splitlines() if line.startswith("  FAIL")]
    assert result.exit_code == bool(failures), result.output
    assert SECRET not in result.output
    return failures


def test_a_sound_target_passes_and_nothing_is_left_or_started(
    target, tmp_path, store, emr, scripted_bundle, monkeypatch
):
    spark = create_target(target) | {"bundle": scripted_bundle}
    connection = add_connection(monkeypatch, emr.endpoint)
    without_default_credentials(monkeypatch)
    assert not doctor(Project(tmp_path, store, spark=spark, aws_conn_id=connection))
    assert not storage.list_files(store)
    assert not emr.jobs


def test_a_missing_bundle_and_a_refused_target_are_both_told(tmp_path, store, emr):
    project = Project(tmp_path, store, spark=create_target("emr-serverless"))
    emr.faults["fail", "GetApplication"] = 1
    bundle, target = doctor(project)
    assert "run `avf bundle" in bundle
    assert "AccessDenied" in target
    assert "AirflowPolicy" in target


def test_no_credentials(tmp_path, store, monkeypatch):
    without_default_credentials(monkeypatch)
    (line,) = doctor(Project(tmp_path, store))
    assert "none were found" in line
    assert "aws_conn_id" in line


def test_a_missing_bucket(tmp_path, emr):
    (line,) = doctor(Project(tmp_path, "s3://absent"))
    assert "s3://absent/store" in line
    assert "AVF_STORE" in line


def test_a_server_that_ignores_conditional_writes(tmp_path, store, emr):
    emr.s3.ignores_conditions = True
    (line,) = doctor(Project(tmp_path, store))
    assert "ignores conditional writes" in line


@pytest.mark.parametrize(("version", "told"), [("1.8.0_402", "is version 1.8"), ("", "has no bin")])
def test_a_java_that_spark_cannot_use(tmp_path, monkeypatch, version, told):
    if version:
        java = tmp_path / "bin" / "java"
        storage.write_bytes(str(java), f"#!/bin/sh\necho 'version \"{version}\"' >&2".encode())
        java.chmod(0o755)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    assert not doctor(Project(tmp_path), told="note  Java")
    (line,) = doctor(Project(tmp_path, spark={"target": "local"}))
    assert told in line
    assert "openjdk-17" in line


def test_a_pyspark_client_of_another_version_is_named(tmp_path, monkeypatch):
    versions = {"pyspark": "4.2.1", "pyspark-client": "4.2.0"}
    monkeypatch.setattr("avf_pipeline.cluster.launch.versions.version", versions.get)
    (line,) = doctor(Project(tmp_path, spark={"target": "local"}))
    assert line.endswith("pip install pyspark==4.2.0")


def test_a_capacity_above_the_accounts_quota(tmp_path, store, emr, scripted_bundle):
    spark = create_target("emr-serverless") | {"bundle": scripted_bundle}
    project = Project(tmp_path, store, spark=spark)
    emr.application = {"maximumCapacity": {"cpu": "64 vCPU", "memory": "256 GB"}}
    (line,) = doctor(project)
    assert "3 jobs at once, of up to 18 vCPUs each, would pass the account's quota of 16" in line
    emr.faults["fail", "GetServiceQuota"] = 1
    assert not doctor(project, told="The vCPU quota is unknown")
    emr.quota = 64
    assert not doctor(project, told="within the account's quota of 64")
    emr.application |= {"schedulerConfiguration": {"maxConcurrentRuns": 20}}
    assert "too small for 20 jobs" in doctor(project)[0]


@pytest.fixture
def real_bundle(store, linked_libraries):
    bundle = Bundle(f"{store}-bundle")
    build.upload(bundle, code_files(), linked_libraries, PYTHON)
    return bundle.uri


@pytest.mark.spark
@pytest.mark.parametrize(
    "target",
    ["emr-serverless", *(pytest.param(name, marks=pytest.mark.slow) for name in ("emr", "local"))],
)
def test_the_job_proves_the_target_and_leaves_nothing(target, tmp_path, store, emr, real_bundle):
    emr.node = Node(tmp_path / "node", emr.endpoint, SPARK_HOME)
    spark = {} if target == "local" else create_target(target) | {"bundle": real_bundle}
    project = Project(tmp_path, store, spark=spark)
    source = project.dataset.location.replace("{date}", str(dt.date.today())).replace("*", "a")
    storage.write_bytes(source, b"a")
    assert not doctor(project, "--job", told=f"read and wrote the store, and read {source}")
    assert not storage.list_files(project.dataset.store)


def test_a_job_whose_role_may_not_read_the_store_fails_with_the_fix(
    tmp_path, store, emr, real_bundle
):
    emr.node = Node(tmp_path / "node", emr.endpoint)
    spark = create_target("emr-serverless") | {"bundle": real_bundle}
    emr.s3.denies = lambda key, request: key == "JOBROLE" and request.path.endswith("spec.json")
    (line,) = doctor(Project(tmp_path, store, spark=spark), "--job")
    assert "spec.json: AccessDenied" in line
    assert "JobPolicy" in line
