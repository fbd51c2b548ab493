"""What is sent to AWS, and what is refused before anything starts."""

import pytest
from airflow.sdk.exceptions import AirflowException, AirflowFailException
from hypothesis import given
from hypothesis import strategies as st

from avf import storage
from avf.errors import SettingError
from avf_pipeline.cluster.emr.jobs import Job, triage
from avf_pipeline.cluster.emr.serverless import start_streaming
from avf_pipeline.settings.spark import SparkSettings
from tests.emr import limits
from tests.emr.harness import SUBMITS
from tests.emr.support import SECRET, add_connection, client, create_target, until

pytestmark = pytest.mark.emr


def change(dataset, **settings):
    dataset.spark = SparkSettings(**dataset.spark.model_dump() | settings)


def test_the_connection_signs_the_requests_and_its_secret_goes_nowhere(
    attempt, dataset, emr, monkeypatch
):
    dataset.aws_conn_id = add_connection(monkeypatch, emr.endpoint)
    first = attempt().start()
    stored_by_airflow = first.trigger.serialize()
    first.finish()
    assert {call.access_key for call in emr.calls} == {"CONNECTION"}
    assert SECRET not in repr([stored_by_airflow, emr.calls])


@pytest.mark.parametrize("target", ["emr"])
def test_a_missing_connection_is_not_replaced_by_another_identity(attempt, dataset, emr):
    dataset.aws_conn_id = "absent"
    with pytest.raises(AirflowFailException, match="no connection 'absent'"):
        attempt().start()
    assert not emr.calls


def test_extreme_names_and_values_stay_within_the_limits_and_stay_text(
    attempt, dataset, emr, script
):
    value = "-Da='b c' \"$(touch x)\"; {é}" + "x" * 900
    dataset.name = "n" * 100
    change(dataset, conf={"spark.driver.extraJavaOptions": value}, timeout_hours=168)
    attempt(run_id="manual__" + "é" * 240).start().finish()
    assert script.runs == [f"{dataset.store}/spec.json"]
    assert f"spark.driver.extraJavaOptions={value}" in script.options


def test_an_address_that_emr_may_misread_is_refused(attempt, emr):
    with pytest.raises(AirflowFailException, match="EMR may misread the address"):
        attempt("a b/$HOME; 'x'.json").start()
    assert not emr.sent(*SUBMITS)


@pytest.mark.parametrize("target", ["emr-cluster"])
def test_a_step_whose_script_cannot_be_read_fails(attempt, emr):
    emr.s3.fails = lambda request: request.method == "GET" and request.path.endswith(".sh")
    with pytest.raises(AirflowException, match="FAILED"):
        attempt().start().finish()


@pytest.mark.parametrize("target", ["emr-serverless"])
def test_the_region_may_come_from_aws_region(attempt, dataset, script, monkeypatch):
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    monkeypatch.setenv("AWS_REGION", dataset.spark.region)
    change(dataset, region="")
    attempt().start().finish()
    assert script.runs


def test_the_limit_checks_can_fail():
    step = {"Name": "n" * 257, "HadoopJarStep": {"Jar": "j", "Args": ["'" * 6000] * 2}}
    assert len(limits.violations("emr", "AddJobFlowSteps", {"Steps": [step]})) == 3
    run = {"clientToken": "a b", "executionTimeoutMinutes": 1}
    assert len(limits.violations("emr-serverless", "StartJobRun", run)) == 2


@pytest.mark.parametrize(
    ("target", "settings", "message"),
    [
        ("emr", {"bundle": ""}, "run `avf bundle"),
        ("emr", {"release": "emr-6.15.0"}, "too old"),
        ("emr", {"cluster": {"Steps": []}}, "the only step"),
        ("emr", {"release": "emr-7.0.0"}, "no Python 3.11"),
        ("emr-serverless", {"architecture": "arm64"}, "runs on x86_64"),
        ("emr-serverless", {"bundle": "s3://scripted/absent"}, "no bundle is at"),
    ],
)
def test_a_job_that_cannot_work_is_not_submitted(attempt, dataset, emr, settings, message):
    change(dataset, **settings)
    with pytest.raises(AirflowFailException, match=message):
        attempt().start()
    assert not emr.sent(*SUBMITS)


@pytest.mark.parametrize("target", ["emr-cluster"])
def test_a_terminated_cluster_is_named(attempt, dataset):
    client("emr").terminate_job_flows(JobFlowIds=[dataset.spark.cluster_id])
    with pytest.raises(AirflowFailException, match=f"{dataset.spark.cluster_id} is TERMINATED"):
        attempt().start()


@pytest.mark.parametrize("target", ["emr"])
def test_instance_fleets_replace_the_default_groups(attempt, dataset, emr):
    fleet = {"InstanceFleetType": "MASTER", "TargetSpotCapacity": 1}
    instances = {"InstanceFleets": [fleet], "Ec2SubnetIds": ["subnet-1", "subnet-2"]}
    change(dataset, cluster={"Instances": instances, "Tags": [{"Key": "team", "Value": "risk"}]})
    attempt().start()
    (request,) = emr.sent("RunJobFlow")
    assert not request["Instances"].keys() & {"InstanceGroups", "Ec2SubnetId"}
    assert {"team", "avf-pipeline"} < {tag["Key"] for tag in request["Tags"]}


def test_a_stream_starts_once_and_is_not_replaced_unasked(emr, store, script, scripted_bundle):
    spark = SparkSettings(**create_target("emr-serverless"), bundle=scripted_bundle)
    script.hold()
    job, _ = start_streaming(spark, store, "clicks", "avf_pipeline.cluster.job", "{a b}")
    (spec_uri,) = until(lambda: script.runs)
    assert storage.read_bytes(spec_uri) == b"{a b}"
    assert (
        start_streaming(spark, store, "clicks", "avf_pipeline.cluster.job", "{a b}")[0].id == job.id
    )
    with pytest.raises(SettingError, match=f"--job-run-id {job.id}"):
        start_streaming(spark, store, "clicks", "avf_pipeline.cluster.job", "c")
    (request,) = emr.sent("StartJobRun")
    assert request["mode"] == "STREAMING"


STATES = st.sampled_from(["running", "stopping", "succeeded", "failed"])


@given(st.lists(st.tuples(st.sampled_from(["ours", "older"]), STATES), max_size=6))
def test_triage_leaves_at_most_one_job_alive_whatever_the_listing_order(found):
    jobs = [Job(str(number), name, state) for number, (name, state) in enumerate(found)]
    kept, in_the_way = triage(jobs, "ours")
    assert [job for job in jobs if job.alive and job not in in_the_way] in ([], [kept])
    assert kept == triage(jobs[::-1], "ours")[0]
    assert (kept is None) == {("ours", "running"), ("ours", "succeeded")}.isdisjoint(found)
