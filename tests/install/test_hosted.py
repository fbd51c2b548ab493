"""A real scheduler, laid out as docs/managed.md says, whose tasks share nothing but S3."""

import shutil
import time
from pathlib import Path

import pytest

from avf import storage
from avf_pipeline.cli.local.stack import running
from avf_pipeline.outcome import SCORED
from avf_pipeline.store import Store
from tests.emr.support import until
from tests.pipeline.support import Project, day

pytestmark = [pytest.mark.slow, pytest.mark.airflow]


def test_a_day_is_published_and_served_and_a_local_store_is_refused(bucket, tmp_path, monkeypatch):
    keys = {"schedule": "manual", "retries": 0}
    project = Project(tmp_path / "dags", bucket, **keys).fill(1, 3)
    project.file.with_name("local.yaml").write_text("source: a.csv\nschedule: manual\nretries: 0\n")
    for folder in ("plugins", "disks"):
        (tmp_path / folder).mkdir()
    shutil.copy(Path(__file__).with_name("own_disk.py"), tmp_path / "plugins")
    monkeypatch.setenv("AIRFLOW__CORE__PLUGINS_FOLDER", str(tmp_path / "plugins"))
    monkeypatch.setenv("TEST_DISKS", str(tmp_path / "disks"))
    monkeypatch.setenv("MWAA_HOME", "/usr/local/mwaa")

    with running(project.folder, 0) as stack, stack.api() as api:

        def run(name, **conf):
            runs = f"{stack.url}/api/v2/dags/avf_{name}/dagRuns"
            api.post(runs, json={"logical_date": None, "conf": conf}).raise_for_status()

            def ended():
                time.sleep(2)
                (found,) = api.get(runs).json()["dag_runs"]
                return found["state"] in ("success", "failed") and found

            return until(ended, 900)

        done = run("payments", date=str(day(3)))
        assert done["state"] == "success"
        page = api.get(f"{stack.url}/avf/runs/avf_payments/{done['dag_run_id']}")
        assert page.ok
        assert "payments" in page.text
        assert run("local")["state"] == "failed"

    outcome = Store(project.dataset.store).outcome("payments", day(3))
    assert outcome.status in SCORED
    assert storage.stat(outcome.files["report"])
    disks = {disk.name.partition("-")[0] for disk in (tmp_path / "disks").iterdir()}
    assert {"resolve", "ingest", "validate", "score", "publish", "conclude"} < disks
    assert (tmp_path / "disks" / "elsewhere").read_text() == ""
    logs = stack.home.glob("logs/dag_id=avf_local/*/task_id=resolve/*")
    assert any("on MWAA the tasks share no disk" in log.read_text() for log in logs)
