import pytest

from avf_pipeline.cli.local.stack import running
from avf_pipeline.store import Store
from tests.emr.support import until
from tests.pipeline.support import avf, day

LAKE = "s3://lake/payments"
PRODUCER = f"""
from airflow.sdk import DAG, Asset, task

LAKE = Asset("{LAKE}")
with DAG("load_payments", is_paused_upon_creation=False):

    @task(outlets=[LAKE])
    def load(outlet_events=None):
        outlet_events[LAKE].extra = {{"date": "{day(2)}"}}

    load()
"""


def test_an_asset_replaces_the_clock_unless_both_are_asked_for(project):
    project.set(asset=LAKE)
    assert (project.dataset.asset[0].name, project.dataset.schedule) == (LAKE, "manual")
    project.set(schedule="daily")
    assert project.dataset.schedule == "daily"


@pytest.mark.slow
@pytest.mark.airflow
def test_an_update_of_the_asset_runs_the_day_that_it_names(project):
    assert avf("init", project.folder).exit_code == 0
    for example in project.file.parent.glob("*.yaml"):
        example.unlink()
    both = project.file.with_name("both.yaml")
    project.fill(1, 2).set(asset=LAKE, schedule="daily", last_day=str(day(1)))
    project.file.rename(both)
    project.set(schedule=None, last_day=None)
    (project.folder / "dags" / "producer.py").write_text(PRODUCER)
    with running(project.folder, 0) as stack:
        api, dags = stack.api(), f"{stack.url}/api/v2/dags"
        for dag in ("avf_payments", "avf_both", "load_payments"):
            until(lambda dag=dag: api.patch(f"{dags}/{dag}", json={"is_paused": False}).ok, 300)
        assert api.post(f"{dags}/load_payments/dagRuns", json={"logical_date": None}).ok
        store = Store(project.dataset.store)
        for name in ("payments", "both"):
            assert until(lambda name=name: store.outcome(name, day(2)), 200).rows.received == 200
