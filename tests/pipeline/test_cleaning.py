import datetime as dt
import threading

import pytest

from avf import storage
from avf.errors import StorageError
from avf_pipeline.cli.cleaning import clean
from avf_pipeline.stages.plan import plan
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
    assert not storage.stat(old.files["report"])
    assert all(storage.stat(uri) for uri in good.files.values())
    assert plan(begin(anywhere.dataset, [day(3)])) is None


def test_only_the_newest_version_of_a_growing_table_is_kept(project):
    project.set(source="all.csv", date_column="on", read={"max_rejected": 0.5})
    lines = ["id,on,kind\n", "a,row,too,long\n"]
    for number in (1, 2):
        lines += [f"r{number}-{n},{day(number)},{'ab'[n % 2]}\n" for n in range(30)]
        (project.folder / "all.csv").write_text("".join(lines))
        project.run(number)
    clean(project.dataset)
    assert attempts(project, "raw") == ["whole"]
    project.set(top=2)
    assert b"too,long" in storage.read_bytes(project.run(1).files["rejected"])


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
    assert plan(begin(project.dataset, [day(6), day(7)])) is None


def test_a_run_that_starts_during_cleaning_waits_for_it(project):
    starting = threading.Thread(target=Run.start, args=(project.dataset, [day(1)], "id"))
    with cleaning(Store(project.dataset.store), "payments"):
        starting.start()
        starting.join(0.3)
        assert starting.is_alive()
        with pytest.raises(StorageError, match="another `avf clean`"):
            clean(project.dataset)
    starting.join()
