"""What only a real scheduler and triggerer do: deferring, limits across runs, kills and clears."""

import time

import pytest

from avf_pipeline.cli.local.stack import running
from tests.emr.nodes import Node
from tests.emr.support import SECRET, Script, add_connection, create_target, until
from tests.pipeline.support import Project, day

pytestmark = [pytest.mark.slow, pytest.mark.airflow, pytest.mark.emr]


class Runs:
    def __init__(self, stack):
        self.api, self.dag = stack.api(), f"{stack.url}/api/v2/dags/avf_payments"

    def call(self, method, path, **body):
        reply = self.api.request(method, f"{self.dag}/{path}", json=body or None, timeout=120)
        assert reply.ok, reply.text
        return reply.json()

    def states(self, task="score"):
        time.sleep(1)
        found = self.call("GET", f"dagRuns/~/taskInstances?task_id={task}")["task_instances"]
        return {instance["dag_run_id"]: instance["state"] for instance in found}

    def wait_for(self, *states):
        """The runs whose score tasks are in just these states, in this order."""

        def reached():
            found = sorted(self.states().items(), key=lambda pair: str(pair[1]))
            return [state for _, state in found] == list(states) and [run for run, _ in found]

        return until(reached, 900)

    def clear(self, run):
        which = {"dag_run_id": run, "task_ids": ["score"], "only_failed": False}
        self.call("POST", "clearTaskInstances", dry_run=False, **which)


def test_clusters_are_few_and_follow_kills_and_clears(
    emr, store, scripted_bundle, tmp_path, monkeypatch
):
    script = Script(tmp_path / "script")
    script.hold()
    emr.node = Node(tmp_path / "node", emr.endpoint, SCRIPT=str(script.folder))
    spark = create_target("emr") | {"bundle": scripted_bundle, "poll_seconds": 1, "max_parallel": 2}
    connection = add_connection(monkeypatch, emr.endpoint)
    keys = {"spark": spark, "aws_conn_id": connection, "schedule": "manual", "retries": 0}
    project = Project(tmp_path / "project", store, baseline={"days": 0}, **keys).fill(1, 3)

    with running(project.folder, 0) as stack:
        runs = Runs(stack)
        for number in (1, 2, 3):
            runs.call("POST", "dagRuns", logical_date=None, conf={"date": str(day(number))})
        killed, cleared, _ = runs.wait_for("deferred", "deferred", "scheduled")
        time.sleep(10)
        first_two = set(emr.alive())
        assert len(first_two) == len(emr.jobs) == 2

        runs.call("PATCH", f"dagRuns/{killed}/taskInstances/score", new_state="failed")
        runs.wait_for("deferred", "deferred", "failed")
        until(lambda: len(first_two & set(emr.alive())) == 1)
        until(lambda: runs.call("GET", f"dagRuns/{killed}")["state"] == "failed", 900)
        assert runs.states("stop_spark")[killed] == "success"

        runs.clear(cleared)
        until(lambda: len(emr.jobs) == 4, 900)
        assert not first_two & set(emr.alive())

        script.succeed()
        runs.wait_for("failed", "success", "success")
        runs.clear(cleared)
        until(lambda: len(emr.jobs) == 5, 900)
        runs.wait_for("failed", "success", "success")
        assert not emr.alive()

    # The database has the XComs, the rendered arguments and the DAGs; the rest are logs.
    for file in stack.home.rglob("*"):
        assert not file.is_file() or SECRET.encode() not in file.read_bytes(), file
