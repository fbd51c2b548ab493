import pytest
from click.testing import CliRunner

from avf import storage
from avf_pipeline.cli import main
from tests.emr.support import SECRET, add_connection, create_target, without_default_credentials
from tests.pipeline.support import Project

pytestmark = pytest.mark.emr


def doctor(project):
    result = CliRunner().invoke(main, ["doctor", str(project.file)], catch_exceptions=False)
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
    (line,) = doctor(Project(tmp_path))
    assert told in line
    assert "openjdk-17" in line
