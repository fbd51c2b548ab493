"""`avf scan` and `avf generate`, as a user runs them."""

import json
import subprocess
import sys

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from avf_pipeline.cli import main
from tests.analysing import read_csv


@pytest.fixture(autouse=True)
def in_a_folder_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert avf("generate --out day.csv --rows 2000 --outliers 0.01").exit_code == 0


def avf(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_a_scan_writes_the_documented_files(tmp_path):
    result = avf("scan day.csv --out out --top 20 --all-scores --label label")
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["files"]["report"] in result.output
    assert summary["rows"] == {"received": 2000, "scored": 2000, "rejected": 0}
    assert summary["metrics"]["roc_auc"] > 0.9
    assert set(summary["files"].values()) == set(map(str, (tmp_path / "out").iterdir()))

    outliers, source = read_csv("out/outliers.csv"), read_csv("day.csv")
    assert list(outliers[0]) == ["avf_rank", "avf_score", "avf_reason", "avf_row", *source[0]]
    assert [line["merchant"] for line in outliers] == [
        source[int(line["avf_row"])]["merchant"] for line in outliers
    ]
    scores = pq.read_table("out/scores.parquet")["avf_score"].to_pylist()
    assert [float(line["avf_score"]) for line in outliers] == sorted(scores)[:20]


def test_a_second_scan_leaves_nothing_of_the_first_and_does_not_read_it(tmp_path):
    avf("scan . --out out --all-scores")
    assert "2,000 rows received" in avf("scan . --out out").output
    assert not (tmp_path / "out/scores.parquet").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv", "absent.csv: there is no such file"),
        ("header.csv", "header.csv: there are no rows"),
        ("cut.parquet", "cut.parquet"),
        ("day.csv --label lable", "did you mean 'label'"),
        ("day.csv --top 0", "top must be from 1"),
        ("out/findings.csv", "would be replaced"),
    ],
)
def test_bad_input_gets_a_message_and_the_last_result_stays(tmp_path, arguments, message):
    (tmp_path / "header.csv").write_text("a,b\n")
    (tmp_path / "cut.parquet").write_bytes(b"PAR1" + bytes(50))
    avf("scan day.csv --out out")
    before = contents(tmp_path / "out")
    result = avf(f"scan {arguments} --out out")
    assert result.exit_code == 1
    assert message in result.output
    assert contents(tmp_path / "out") == before


def test_no_rows_is_no_data_and_never_an_all_clear(tmp_path):
    (tmp_path / "empty.csv").touch()
    assert avf("scan empty.csv --out out").exit_code == 1
    assert json.loads((tmp_path / "out/summary.json").read_text())["status"] == "no_data"


def test_a_scan_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "avf_pipeline", "scan", "day.csv"]
    done = subprocess.run([*command, "--out", "out"], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"airflow", "pyspark", "great_expectations", "boto3"}


def test_generated_data_follows_its_seed(tmp_path):
    avf("generate --out a/{date}.csv --date 2026-01-02 --days 2 --rows 50")
    avf("generate --out b/{date}.csv --date 2026-01-01 --rows 50")
    first, second = contents(tmp_path / "a"), contents(tmp_path / "b")
    assert first["2026-01-01.csv"] == second["2026-01-01.csv"] != first["2026-01-02.csv"]


@pytest.mark.parametrize(("shape", "columns"), [("covertype", 54), ("kddcup", 42), ("higgs", 28)])
def test_the_shapes_of_the_timing_sets(shape, columns):
    avf(f"generate --out big.parquet --shape {shape} --rows 100 --outliers 0")
    assert pq.read_table("big.parquet").shape == (100, columns)
