"""Models that a release saved score exactly as they did then."""

import tarfile
from pathlib import Path

import pandas as pd
import pytest

import avf
from avf import serial
from avf.counting.summary import Summary

NAMES = ["subspace", "avf", "avf-mean", "log-frequency", "segments", "daily"]
ADDED = ["avf_score", "avf_outlier"]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("v1")
    with tarfile.open(Path(__file__).parent / "v1/models.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "models"


@pytest.mark.parametrize("file", [*(f"{name}.avf" for name in NAMES), "spark"])
def test_a_released_model_scores_as_before(models, file):
    then = pd.read_parquet(models / f"{Path(file).stem}-scored.parquet")
    now = avf.load(models / file).score(pd.read_parquet(models / "rows.parquet"))
    assert then["avf_outlier"].any()
    pd.testing.assert_frame_equal(now[ADDED], then[ADDED], check_exact=True)
    assert now["avf_reason"].notna().equals(then["avf_reason"].notna())


@pytest.mark.parametrize("name", NAMES)
def test_a_released_model_saved_again_scores_as_before(models, name, tmp_path):
    avf.load(models / f"{name}.avf").save(tmp_path / "again.avf")
    now = avf.load(tmp_path / "again.avf").score(pd.read_parquet(models / "rows.parquet"))
    assert now["avf_score"].equals(pd.read_parquet(models / f"{name}-scored.parquet")["avf_score"])


def test_released_day_summaries_load():
    with tarfile.open(Path(__file__).parent / "v1/project.tar.xz") as archive:
        files = [archive.extractfile(f).read() for f in archive if f.name.endswith("summary.avf")]
    assert files
    for summary in (serial.loads(content, Summary) for content in files):
        assert summary.rows == len(summary.sample) == 300
        assert summary.columns["country"].values.counts.sum() == 300
        assert summary.columns["amount"].rows == 300


@pytest.mark.spark
def test_a_released_spark_model_loads_in_spark(models, spark):
    from avf.spark import AVFModel

    then = pd.read_parquet(models / "spark-scored.parquet")
    rows = spark.read.parquet(str(models / "rows.parquet"))
    now = AVFModel.load(str(models / "spark")).transform(rows).toPandas()
    assert now["avf_score"].tolist() == then["avf_score"].tolist()
