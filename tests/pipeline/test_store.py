"""A store that is moved, loses files, or meets newer code."""

import json
import shutil
import stat
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from avf import storage
from avf.errors import SettingError
from avf_pipeline.cli.cleaning import clean
from avf_pipeline.stages.workflow import Workflow
from avf_pipeline.store import Store, new_attempt
from avf_pipeline.store.files import absolute, relative
from avf_pipeline.store.manifest import STAGE_VERSIONS
from tests.pipeline.support import Project, attempts, dates, day, ranked

NAMES = st.sampled_from(["data", "runs", "a.b", "payments"])
FOLDERS = st.lists(st.text('a é"\\.', min_size=1) | NAMES, min_size=1, max_size=3)
ROOTS = st.builds(
    lambda top, names: top + "/".join(names), st.sampled_from(["/", "s3://"]), FOLDERS
)


@given(old=ROOTS, new=ROOTS, name=NAMES, text=st.text() | ROOTS)
def test_addresses_follow_the_store_and_other_text_stays(old, new, name, text):
    below = f"data/{name}/2024-03-01/score-{new_attempt()}"

    def file(root):
        return json.dumps([f"{root}/{below}/model.avf", text], ensure_ascii=False).encode()

    stored = relative(file(old), f"{old}/{below}/a.json")
    assert json.loads(stored) == [f"{below}/model.avf", text]
    for content in (stored, file(old)):
        assert absolute(content, f"{new}/manifests/{name}/2024-03-01.json") == file(new)


def test_a_renamed_project_goes_on_where_it_was(tmp_path):
    Project(tmp_path / "old").fill(1, 4).run(2, 3)
    for path in (tmp_path / "old/store").rglob("*.json"):
        assert path.name == "summary.json" or "/old/store/" not in path.read_text()
    (tmp_path / "old").rename(tmp_path / "new")
    moved = Project(tmp_path / "new")
    shutil.rmtree(moved.folder / "in" / str(day(1)))
    assert ranked(moved.run(4)) == ranked(Project(tmp_path / "twin").fill(1, 4).run(4))
    clean(moved.dataset)
    store = Store(moved.dataset.store)
    assert [found.stale for found in store.days("payments")] == [False] * 3
    assert all(storage.stat(uri) for uri in store.outcome("payments", day(2)).files.values())


def test_any_lost_file_is_rebuilt_from_the_kept_copy(project):
    first = project.fill(1, 3).run(3)
    expected = ranked(first)
    shutil.rmtree(project.folder / "in")
    lost = ["*01/summary-*/*.avf", "*02/ingest-*/*.parquet", "*03/validate-*/*", "*03/*/model.avf"]
    for pattern in [f"data/payments/{each}" for each in lost] + ["reports/*/*/*/outliers.csv"]:
        paths = list((project.folder / "store").glob(pattern))
        assert paths
        for path in paths:
            path.unlink()
        outcome = project.run(3)
        assert (ranked(outcome), outcome.analysis.baseline_days) == (expected, dates(1, 2))
        assert all(storage.stat(uri) for uri in outcome.files.values())
    assert attempts(project, "raw") == dates(1, 2, 3)


def test_a_lost_raw_copy_is_fetched_again_with_the_rows_that_were_read_from_it(project):
    import pandas as pd

    project.set(source="in/{date}/*.parquet")
    csv = Path(project.put(1))
    pd.read_csv(csv).to_parquet(csv.with_suffix(".parquet"))
    project.run(1)
    (copy,) = project.folder.glob("store/data/payments/*/raw-*/*/a.parquet")
    copy.unlink()
    project.set(top=3)
    assert project.run(1).rows.scored == 200


@pytest.mark.parametrize(
    ("stage", "rebuilt"),
    [("validate", {"validate"}), ("summary", {"summary", "score"}), ("score", {"score"})],
)
def test_a_new_version_of_a_stage_rebuilds_just_what_it_affects(
    project, monkeypatch, stage, rebuilt
):
    project.fill(1, 1).run(1)
    monkeypatch.setitem(STAGE_VERSIONS, stage, 99)
    project.run(1)
    stages = ("raw", "ingest", "validate", "summary", "score")
    assert {each for each in stages if len(attempts(project, each)) == 2} == rebuilt


def test_other_users_cannot_read_the_unmasked_data(project):
    (data := project.folder / "store/data").mkdir(0o755, parents=True)
    project.fill(1, 1).run(1)
    assert not data.stat().st_mode & stat.S_IRWXO


def test_a_task_on_a_worker_with_another_disk_asks_for_s3(project):
    workflow = Workflow(project.fill(1, 1).dataset, [day(1)], "id")
    workflow.resolve()
    workflow.ingest()
    shutil.rmtree(project.dataset.store)
    with pytest.raises(SettingError, match="share no disk, use an s3:// store"):
        workflow.validate()
