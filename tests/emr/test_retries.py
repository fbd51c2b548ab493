"""Each fault on each target, with a job that is a real, quick process."""

import asyncio
from copy import copy
from datetime import timedelta

import pytest
from airflow.sdk.exceptions import AirflowException, AirflowFailException
from botocore.exceptions import ClientError
from moto.emr.models import Step
from structlog.testing import capture_logs

from tests.emr.harness import ACCOUNT, SUBMITS
from tests.emr.support import client, until

pytestmark = pytest.mark.emr

POLLS = ("DescribeCluster", "DescribeStep", "GetJobRun")
LISTS = ("ListClusters", "ListSteps", "ListJobRuns")
CANCELS = ("TerminateJobFlows", "CancelSteps", "CancelJobRun")


@pytest.fixture(autouse=True)
def no_back_off(monkeypatch):
    monkeypatch.setattr("botocore.retries.standard.ExponentialBackoff.delay_amount", lambda *_: 0)


@pytest.fixture
def running(attempt, script):
    """A try that has deferred, and whose job keeps running."""
    script.hold()
    first = attempt().start()
    until(lambda: script.runs)
    return first


def strike(emr, fault, operations, times=1):
    emr.faults.update({(fault, operation): times for operation in operations})


def test_a_retry_reattaches_to_the_live_job(running, attempt, script, emr, dataset):
    assert running.timeout > timedelta(hours=12)
    retry = attempt().start()
    assert retry.trigger.job_id == running.trigger.job_id
    script.succeed()
    retry.finish()
    assert script.runs == [f"{dataset.store}/spec.json"]
    assert len(emr.sent(*SUBMITS)) == 1


def test_a_retry_accepts_a_job_that_succeeded_meanwhile_and_clearing_does_not(attempt, script, emr):
    emr.jobs[attempt().start().trigger.job_id].wait()
    assert attempt().start().trigger is None
    assert len(script.runs) == 1
    attempt(max_tries=4).start().finish()
    assert len(script.runs) == 2


def test_a_failed_job_shows_its_cause_and_logs_and_is_resubmitted(attempt, script):
    script.fail("StorageError: s3://data/day.csv: connection reset")
    first = attempt().start()
    job_id = first.trigger.job_id
    with capture_logs() as log, pytest.raises(AirflowException) as raised:
        first.finish()
    assert str(raised.value) == "s3://data/day.csv: connection reset"
    assert not isinstance(raised.value, AirflowFailException)
    (line,) = (entry["event"] for entry in log if entry["log_level"] == "error")
    assert job_id in line.partition("Logs: s3://")[2]
    assert "https://console.aws.amazon.com/emr/home?region=eu-west-1" in line

    script.fail("crash")
    with pytest.raises(AirflowException, match=r"ended as .*FAILED.*exit code 137.*Logs: s3://"):
        attempt().start().finish()

    script.succeed()
    attempt().start().finish()
    assert len(script.runs) == 3


@pytest.mark.parametrize("target", ["emr-serverless"])
def test_a_fault_in_the_data_is_not_retried(attempt, script):
    script.fail("DataError: day.csv: line 3 is cut short")
    with pytest.raises(AirflowFailException, match=r"^day\.csv: line 3 is cut short$"):
        attempt().start().finish()


@pytest.mark.parametrize("change", [{"max_tries": 4}, {"spec": "planned-again.json"}], ids=str)
def test_a_new_request_first_stops_the_old_job(running, attempt, script, emr, change):
    # AWS does not promise that a cancellation it accepts takes effect.
    strike(emr, "ignore", CANCELS)
    old = emr.jobs[running.trigger.job_id]
    second = attempt(**change).start().resume()
    assert old.cancelled
    assert emr.alive() == [second.trigger.job_id]
    script.succeed()
    second.finish()
    assert len(script.runs) == 2


def test_killing_a_deferred_task_cancels_its_job(running, emr):
    asyncio.run(running.trigger.on_kill())
    with pytest.raises(AirflowException, match="CANCELLED"):
        running.finish()
    assert not emr.alive()


def test_a_task_killed_just_before_it_submits_leaves_no_job(attempt, script, emr):
    script.hold()
    task = attempt().task()
    task.service.client.meta.events.register("before-call", lambda model, **_: kill(model.name))

    def kill(operation):
        if operation in SUBMITS:
            task.on_kill()

    with pytest.raises(AirflowException, match="killed"):
        attempt().start(task)
    (job,) = emr.jobs.values()
    job.wait()
    assert job.cancelled


def test_a_crash_right_after_submitting_leaves_one_job(attempt, script, emr):
    def crash(model, **_):
        if model.name in SUBMITS:
            raise SystemExit

    script.hold()
    task = attempt().task()
    task.service.client.meta.events.register("after-call", crash)
    with pytest.raises(SystemExit):
        attempt().start(task)
    assert [attempt().start().trigger.job_id] == list(emr.jobs)


def test_a_lost_reply_to_the_submission_leaves_one_job(attempt, script, emr, target):
    script.hold()
    strike(emr, "lose", SUBMITS)
    if target == "emr-serverless":
        attempt().start()
    else:
        with pytest.raises(ClientError, match="Reply lost"):
            attempt().start()
    assert [attempt().start().trigger.job_id] == list(emr.jobs)


@pytest.mark.parametrize("target", ["emr-serverless"])
def test_a_listing_that_lags_starts_no_second_job(running, attempt, emr):
    strike(emr, "ignore", LISTS)
    assert [attempt().start().trigger.job_id] == list(emr.jobs)


def test_throttling_and_failed_polls_are_ridden_out(attempt, script, emr):
    strike(emr, "throttle", (*SUBMITS, *LISTS, *POLLS), times=3)
    first = attempt().start()
    strike(emr, "fail", POLLS, times=2)
    first.finish()
    assert len(emr.sent(*SUBMITS)) == 4
    assert len(script.runs) == 1


@pytest.mark.parametrize("target", ["emr-cluster"])
def test_polls_that_keep_failing_fail_the_try_and_spare_the_job(running, emr):
    strike(emr, "fail", POLLS, times=10)
    with pytest.raises(ClientError, match="Not authorized"):
        running.finish()
    assert emr.alive()


def test_the_live_job_is_found_on_a_later_page(attempt, script, emr, dataset, target):
    script.hold()
    job_id = attempt().start().trigger.job_id
    for number in range(120):
        add_other_job(emr, dataset.spark, number)
    emr.calls.clear()
    assert attempt().start().trigger.job_id == job_id
    assert len(emr.sent(*LISTS)) > 1
    assert not emr.sent(*SUBMITS, *CANCELS)


def add_other_job(emr, spark, number):
    """One that is listed before ours."""
    if spark.target == "emr-serverless":
        role = f"arn:aws:iam::{ACCOUNT}:role/other"
        emr.serverless.start_job_run(spark.application_id, "t", role, None, None, None, None, None)
        runs = emr.serverless.job_runs[spark.application_id]
        runs.insert(0, runs.pop())
    elif spark.target == "emr-cluster":
        emr.ec2.clusters[spark.cluster_id].steps.append(Step("COMPLETED", "other"))
    else:
        other = copy(next(iter(emr.ec2.clusters.values())))
        other.id, other.name = f"j-000{number}", "other"
        emr.ec2.clusters[other.id] = other


def test_teardown_ends_what_this_run_left_and_nothing_else(running, attempt, emr):
    other = attempt(run_id="another run")
    other.start(other.task("stop_spark"))
    assert not emr.sent(*CANCELS)
    job = emr.jobs[running.trigger.job_id]
    running.start(running.task("stop_spark"))
    job.wait()
    assert job.cancelled


@pytest.mark.parametrize("target", ["emr"])
def test_a_cluster_ends_itself_when_airflow_is_gone(attempt, script, emr, dataset):
    """With a job that hangs, too, and whatever `spark.cluster` asks for."""
    script.hold()
    stay = {"KeepJobFlowAliveWhenNoSteps": True, "TerminationProtected": True, "Ec2KeyName": "key"}
    changes = {"timeout_hours": 1 / 3600, "cluster": {"Instances": stay}}
    dataset.spark = dataset.spark.model_copy(update=changes)
    cluster_id = attempt().start().trigger.job_id
    emr.jobs[cluster_id].wait()
    status = client("emr").describe_cluster(ClusterId=cluster_id)["Cluster"]["Status"]
    assert status["State"] == "TERMINATED_WITH_ERRORS"
    (request,) = emr.sent("RunJobFlow")
    assert request["AutoTerminationPolicy"] == {"IdleTimeout": 900}
    assert {key: request["Instances"][key] for key in stay} == {
        "KeepJobFlowAliveWhenNoSteps": False,
        "TerminationProtected": False,
        "Ec2KeyName": "key",
    }


@pytest.mark.parametrize("target", ["emr"])
def test_a_cluster_terminated_under_the_job_is_no_success(running):
    client("emr").terminate_job_flows(JobFlowIds=[running.trigger.job_id])
    with pytest.raises(AirflowException, match="ended as TERMINATED"):
        running.finish()
