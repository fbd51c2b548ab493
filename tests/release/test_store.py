"""A project as release 0.1.0 left it at /srv/shop, opened at another path by today's code."""

import datetime as dt
import json
import shutil
import tarfile
from pathlib import Path

import pytest

from avf import storage
from avf.errors import SettingError
from avf_pipeline.settings import load_dataset
from avf_pipeline.store import Store
from avf_pipeline.store.migrations import FORMAT_VERSION
from avf_pipeline.store.run import Run
from tests.pipeline.support import avf, run_days, start_run
from tests.release.make_fixtures import orders

NEXT_DAY = dt.date(2026, 3, 13)
STATUSES = {8: "ok", 9: "ok", 10: "invalid", 11: "review", 12: "ok"}
USABLE = [f"2026-03-{day:02}" for day in range(1, 13) if day != 10]


@pytest.fixture
def file(tmp_path):
    with tarfile.open(Path(__file__).parent / "v1" / "project.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    orders(12).to_csv(tmp_path / f"landing/{NEXT_DAY}.csv", index=False)
    return tmp_path / "include/datasets/orders.yaml"


@pytest.fixture
def store(file):
    return Store(load_dataset(file).store)


def expire_sources(project):
    for day in range(1, 13):
        (project / f"landing/2026-03-{day:02}.csv").unlink()


def assert_released_days_stand(store):
    days = [day for day in store.days("orders") if day.date < NEXT_DAY]
    assert {day.date.day: day.status for day in days} == STATUSES
    assert not any(day.stale for day in days)
    for day in days:
        for uri in store.outcome("orders", day.date).files.values():
            assert uri.startswith(store.uri)
            assert storage.stat(uri)


def test_its_days_are_shown_with_their_present_addresses(file, store):
    assert_released_days_stand(store)
    assert avf("show", file, "--list").output.count("2026-03-") >= len(STATUSES)
    text = avf("show", file, "--date", "2026-03-11").output
    assert "amount missing" in text
    assert store.reports in text
    assert "/srv/shop/.avf" not in text
    summary = json.loads(avf("show", file, "--json").stdout)
    assert summary["files"]["outliers"].startswith(store.reports)
    assert [p["muted"] for p in summary["analysis"]["patterns"]].count("The kiosks are on trial")


@pytest.mark.parametrize("sources_gone", [False, True])
def test_its_days_are_the_history_of_the_next(file, store, tmp_path, sources_gone):
    if sources_gone:
        expire_sources(tmp_path)
    (outcome,) = run_days(load_dataset(file), [NEXT_DAY])
    assert outcome.analysis.baseline_days == USABLE
    assert_released_days_stand(store)


def test_cleaning_keeps_its_reports_and_the_last_copy_of_each_day(file, store, tmp_path):
    expire_sources(tmp_path)
    assert avf("clean", file).exit_code == 0
    run_days(load_dataset(file), [NEXT_DAY])
    assert avf("clean", file).exit_code == 0
    assert_released_days_stand(store)
    assert len(list(tmp_path.glob(".avf/store/data/orders/*/raw-*/*/2026-03-*.csv"))) == 13
    (again,) = run_days(load_dataset(file), [dt.date(2026, 3, 11)])
    assert (again.status, again.rows.scored) == ("review", 300)


def test_a_copy_on_s3_needs_nothing_of_the_disk(file, store, tmp_path, bucket, monkeypatch):
    file.write_text(file.read_text() + "baseline: {days: 2}\n")
    for found in storage.list_files(store.uri):
        storage.copy(found.uri, found.uri.replace(store.uri, f"{bucket}/store"))
    shutil.rmtree(store.uri)
    expire_sources(tmp_path)
    monkeypatch.setenv("AVF_STORE", f"{bucket}/store")
    (outcome,) = run_days(load_dataset(file), [NEXT_DAY])
    assert outcome.analysis.baseline_days == USABLE[-2:]
    assert_released_days_stand(Store(f"{bucket}/store"))


def test_its_run_is_migrated_and_a_retired_setting_is_dropped(file, store, tmp_path):
    (path,) = tmp_path.glob(".avf/store/runs/orders/*/run.json")
    tree = json.loads(path.read_text())
    for settings in (tree["recipe"], tree["recipe"]["options"], tree["recipe"]["read"]):
        settings["retired"] = 1
    fault = {"cause": "bad", "permanent": True, "in_data": True}
    path.write_text(json.dumps(tree | {"faults": {"ingest": {"2026-03-10": fault}}}))
    run = Run.read(str(path))
    assert (run.format_version, run.store) == (FORMAT_VERSION, store)
    assert run.recipe.options.sensitive == ("card",)
    assert run.faults["ingest"][dt.date(2026, 3, 10)].kind == "data"
    assert avf("clean", file).exit_code == 0


def test_a_later_format_is_refused_by_name(store):
    uri = store.manifest_uri("orders", NEXT_DAY)
    storage.write_bytes(uri, json.dumps({"format_version": FORMAT_VERSION + 1}).encode())
    with pytest.raises(SettingError, match=r"2026-03-13\.json: written by a newer"):
        store.days("orders")


@pytest.mark.airflow
def test_its_dag_files_still_run_and_need_no_java(file, store, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", "/nowhere")
    run = start_run(file, NEXT_DAY)
    printed = run.communicate()[0]
    assert run.returncode == 0, printed
    assert store.outcome("orders", NEXT_DAY).analysis.baseline_days == USABLE
