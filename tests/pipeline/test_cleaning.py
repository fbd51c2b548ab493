import datetime as dt
import errno
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from avf import storage
from avf.errors import StorageError
from avf_pipeline.cli.cleaning import clean
from avf_pipeline.cli.local.homes import temporary_home
from avf_pipeline.cluster import job
from avf_pipeline.report.site import CLEANED_EDITION
from avf_pipeline.stages.plan import plan
from avf_pipeline.stages.workflow import Workflow
from avf_pipeline.store import Store
from avf_pipeline.store.lease import cleaning
from avf_pipeline.store.run import Run
from tests.pipeline.support import attempts, avf, begin, complete, dates, day, payments


def test_superseded_work_goes_and_all_that_is_live_stays(anywhere):
    old = anywhere.fill(2, 3).run(3)
    anywhere.put(3, payments(33))
    good = anywhere.run(3)
    storage.write_bytes(f"{anywhere.dataset.store}/data/payments/{day(3)}/score-lost/a", b"half")
    clean(anywhere.dataset)
    assert attempts(anywhere, "score") == dates(3)
    assert attempts(anywhere, "raw") == dates(2, 3)
    assert not storage.stat(old.files["outliers"])
    assert storage.read_bytes(old.files["report"]) == CLEANED_EDITION
    assert clean(anywhere.dataset).files == []
    assert all(storage.stat(uri) for uri in good.files.values())
    assert plan(begin(anywhere.dataset, [day(3)])) is None


def test_the_days_cut_from_a_table_outlive_it(project):
    project.set(source="all.csv", date_column="on", read={"max_rejected": 0.5})
    lines = ["id,on,kind\n", "a,row,too,long\n"]
    for number in (1, 2):
        lines += [f"r{number}-{n},{day(number)},{'ab'[n % 2]}\n" for n in range(30)]
        (project.folder / "all.csv").write_text("".join(lines))
        project.run(number)
    clean(project.dataset)
    (project.folder / "all.csv").unlink()
    project.set(top=2)
    for _ in range(2):
        outcome = project.run(1)
        clean(project.dataset)
        assert outcome.rows.scored == 30
        assert b"too,long" in storage.read_bytes(outcome.files["rejected"])


def test_the_last_good_result_stays(project):
    good = project.fill(1, 1).run(1)
    project.put(1, "")
    project.run(1)
    clean(project.dataset)
    assert all(storage.stat(uri) for uri in good.files.values())


def test_a_running_task_keeps_even_what_a_newer_run_superseded(project):
    slow = begin(project.fill(1, 3).dataset, [day(3)])
    project.put(2, payments(22, rows=300))
    project.run(2)
    assert clean(project.dataset, keep_days=1).open_runs == 1
    assert complete(slow)[0].analysis.baseline_rows == 400


def test_a_dead_run_is_cleaned_in_the_end(project):
    dead = begin(project.fill(1, 1).dataset, [day(1)])
    project.put(1, payments(11))
    project.run(1)
    clean(project.dataset, abandoned_after=dt.timedelta())
    assert attempts(project, "raw") == dates(1)
    assert not storage.stat(dead.uri)


def test_retention_keeps_the_baselines_of_the_days_that_stay(project):
    project.set(retention_days=2)
    project.fill(1, 7).run(1, 7)
    before = storage.list_files(project.dataset.store)
    assert "would remove" in avf("clean", project.file, "--dry-run").output
    assert storage.list_files(project.dataset.store) == before

    assert f"up to {day(5)} are past retention" in avf("clean", project.file).output
    store = Store(project.dataset.store)
    assert [(found.date, found.stale) for found in store.days("payments")] == [
        (day(6), False),
        (day(7), False),
    ]
    assert attempts(project, "summary") == dates(3, 4, 5, 6, 7)
    assert b"no report" in storage.read_bytes(store.page("payments", day(5)))
    listed = sorted(
        path.parent.name for path in project.folder.glob("store/tables/days/*/*/*.parquet")
    )
    assert listed == [f"date={date}" for date in dates(6, 7)]
    assert plan(begin(project.dataset, [day(6), day(7)])) is None


def test_a_run_that_starts_during_cleaning_waits_for_it(anywhere, monkeypatch):
    project = anywhere
    monkeypatch.setattr("avf_pipeline.store.lease.LOCK_WAIT_SECONDS", 0)
    starting = threading.Thread(target=Run.start, args=(project.dataset, [day(1)], "id"))
    with cleaning(Store(project.dataset.store), "payments"):
        starting.start()
        starting.join(0.3)
        assert starting.is_alive()
        with pytest.raises(StorageError, match="another `avf clean`"):
            clean(project.dataset)
    starting.join()


def test_days_whose_source_expired_stay_published_and_keep_their_copies(project):
    before = project.fill(1, 5).run(1, 5)
    for number in (1, 2, 3):
        shutil.rmtree(project.folder / "in" / str(day(number)))
    for _ in range(2):
        after = project.run(1, 5)
        assert [found.analysis.verdict for found in after] == [b.analysis.verdict for b in before]
        assert "kept" in after[0].notices[-1]
        clean(project.dataset)
        assert attempts(project, "raw") == dates(1, 2, 3, 4, 5)


def test_a_baseline_day_that_was_emptied_keeps_its_last_rows(project):
    project.fill(1, 2).run(2)
    project.put(1, "")
    project.run(2)
    clean(project.dataset)
    copies = project.folder.glob(f"store/data/payments/{day(1)}/raw-*/*/a.csv")
    assert payments(1) in [path.read_text() for path in copies]


def test_a_full_disk_is_freed(project, monkeypatch):
    project.fill(1, 6).run(1, 6)

    def used():
        return sum(file.size for file in storage.list_files(project.dataset.store))

    capacity, replace = used(), Path.replace

    def within_capacity(path, target):
        if used() > capacity:
            raise OSError(errno.ENOSPC, "No space left on device")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", within_capacity)
    assert "removed 0 files" in avf("clean", project.file).output
    assert avf("clean", project.file, "--keep-days", 1).exit_code == 0
    assert used() < capacity / 2
    assert [found.date for found in Store(project.dataset.store).days("payments")] == [day(6)]


def test_the_result_of_avf_run_is_spared_until_it_has_been_printed(project):
    workflow = Workflow(project.fill(1, 1).dataset, [day(1)], "id", followed=True)
    uri = workflow.resolve()
    workflow.ingest()
    workflow.validate()
    job.run_if_small(workflow.plan())
    for task in (workflow.evaluate, workflow.publish, workflow.conclude):
        task()
    project.put(1, payments(11))
    project.run(1)
    clean(project.dataset)
    assert storage.stat(Run.read(uri).published[day(1)].summary)


def test_cleaning_beside_two_runs_of_one_day_disturbs_neither(project):
    project.fill(1, 2)
    with ThreadPoolExecutor(2) as pool:
        for seed in (11, 12):
            project.put(2, payments(seed))
            runs = [pool.submit(project.run, 2) for _ in range(2)]
            while wait(runs, 0.02).not_done:
                clean(project.dataset)
            assert [run.result().rows.scored for run in runs] == [200, 200]
    clean(project.dataset)
    outcome = Store(project.dataset.store).outcome("payments", day(2))
    assert all(storage.stat(uri) for uri in outcome.files.values())


def test_the_home_of_a_killed_run_goes_and_that_of_a_live_one_stays(project):
    with temporary_home(project.folder, "live") as live:
        (dead := live.with_name("dead")).mkdir()
        (dead / "airflow.db").touch()
        assert avf("clean", project.file).exit_code == 0
        assert (live.exists(), dead.exists()) == (True, False)
    assert list(live.parent.iterdir()) == []


def shows(project, secret):
    files = storage.list_files(Store(project.dataset.store).reports)
    return any(secret.encode() in storage.read_bytes(file.uri) for file in files)


@pytest.mark.parametrize("next_run", ["scored", "invalid"])
def test_unmasked_editions_go_once_a_column_is_sensitive(project, next_run):
    project.put(1, payments(1, id="secret-7", country="KP"))
    old = project.run(1)
    assert shows(project, "secret-7")
    project.set(sensitive="id")
    assert "run those days again" in avf("clean", project.file).output
    if next_run == "invalid":
        project.put(1, b"\x1f\x8b cut short")
    assert "last_good_report" not in project.run(1).files
    assert not shows(project, "secret-7")
    assert storage.read_bytes(old.files["report"]) == CLEANED_EDITION
    assert "again" not in avf("clean", project.file).output


def test_a_mistaken_day_can_be_removed(anywhere):
    anywhere.fill(1, 3).run(1, 3)
    store = Store(anywhere.dataset.store)
    assert avf("remove", anywhere.file, "--date", day(2)).exit_code == 1
    assert len(store.days("payments")) == 3
    assert avf("remove", anywhere.file, "--date", day(2), "--yes").exit_code == 0
    assert [(each.date, each.stale) for each in store.days("payments")] == [
        (day(1), False),
        (day(3), True),
    ]
    assert attempts(anywhere, "raw") == dates(1, 3)
    assert b"no report" in storage.read_bytes(store.page("payments", day(2)))
    assert anywhere.run(2).rows.scored == 200


def test_a_retired_data_set_can_be_removed_by_name(project):
    project.fill(1, 1).run(1)
    dead = begin(project.dataset, [day(1)])
    project.set(name="other")
    project.run(1)
    remove = ["remove", "--store", dead.store.uri, "--yes"]
    assert "did you mean 'payments'" in avf(*remove, "paymnts").output
    assert "unfinished run" in avf(*remove, "payments").output
    assert avf(*remove, "payments", "--force").exit_code == 0
    left = [file.uri.removeprefix(dead.store.uri) for file in storage.list_files(dead.store.uri)]
    assert [path for path in left if "payments" in path] == []
    assert b"payments" not in storage.read_bytes(dead.store.index)
    assert dead.store.outcome("other", day(1)).rows.scored == 200
