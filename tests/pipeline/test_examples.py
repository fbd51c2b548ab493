"""The data set files that are shipped."""

import datetime as dt

import pytest

from avf_pipeline.settings import load_dataset
from avf_pipeline.settings.project import shipped_files
from tests.pipeline.support import avf, day, run_days


def shipped(name, tmp_path, **changes):
    dataset = load_dataset(shipped_files() / "include" / "datasets" / f"{name}.yaml")
    return dataset.model_copy(update={"store": str(tmp_path), **changes})


@pytest.mark.parametrize(
    ("name", "rows"),
    [("breast_cancer", 699), ("lymphography", 148), ("post_operative", 90), ("page_blocks", 5473)],
)
def test_the_papers_small_sets_read_and_top_is_their_number_of_outliers(
    name, rows, shared_data, tmp_path
):
    (copy,) = (shared_data / "uci").glob(f"{name.replace('_', '-')}*")
    (outcome,) = run_days(shipped(name, tmp_path, source=str(copy)), [day(1)])
    assert outcome.rows.scored == rows, outcome.headline
    assert outcome.metrics.true_positives + outcome.metrics.false_negatives == outcome.metrics.k


def test_the_storm_needs_review(tmp_path):
    (outcome,) = run_days(shipped("flights", tmp_path), [dt.date(2013, 2, 8)])
    assert (outcome.status, outcome.rows.received) == ("review", 930)
    assert len(outcome.analysis.baseline_days) == 28
    assert "missing" in outcome.headline


def test_init_replaces_nothing(tmp_path):
    avf("init", tmp_path)
    (mine := tmp_path / "include/datasets/flights.yaml").write_text("source: mine.csv")
    assert avf("init", tmp_path).exit_code == 0
    assert mine.read_text() == "source: mine.csv"
