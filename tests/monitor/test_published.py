"""Verdicts as a user gets them: from a one-line data set file, and from a scan."""

import json

import pandas as pd
import pytest

from tests.monitor.support import ledger, shop
from tests.pipeline.support import Project, avf, day, write_suite

FILLED = ("column_values_to_not_be_null", {"column": "channel"}, "warning")


def project_of(folder, feed, days, **keys):
    project = Project(folder, **{"method": None, "top": None, "id": None, "baseline": None} | keys)
    for number in range(1, days + 1):
        put(project, number, feed(number))
    return project


def put(project, number, rows, more=""):
    """Under the project's own dates."""
    name = "at" if "at" in rows else "day"
    times = rows[name] - rows[name].dt.normalize() + pd.Timestamp(day(number))
    project.put(number, rows.assign(**{name: times}).to_csv(index=False) + more)


def test_the_first_week_is_learning_and_then_ok(tmp_path):
    outcomes = project_of(tmp_path, shop, 8).run(1, 8)
    assert [outcome.status for outcome in outcomes] == ["learning"] * 7 + ["ok"]
    assert outcomes[3].headline.endswith("3 days of the 7 needed")


def test_an_alarm_has_all_of_its_rows_in_a_download(tmp_path):
    project, rows = project_of(tmp_path, shop, 8), shop(9)
    broken = (rows["region"] == "South") & (rows["channel"] == "web")
    put(project, 9, rows.assign(contact=rows["contact"].mask(broken)))
    outcome = project.run(9)
    (alarm,) = outcome.analysis.verdict.alarms
    assert (outcome.status, outcome.headline) == ("review", alarm.text)
    assert alarm.segment == {"channel": "web", "region": "South"}
    download = pd.read_csv(outcome.files[alarm.file])
    assert download["event"].tolist() == rows["event"][broken].tolist()
    assert download["avf_row_in_file"].tolist() == (rows.index[broken] + 1).tolist()
    assert download["avf_file"].str.endswith("a.csv").all()


def test_rejected_rows_alarm_where_there_are_usually_none(tmp_path):
    project = project_of(tmp_path, shop, 8)
    put(project, 9, shop(9), more="," * 30 + "x\n")
    assert [alarm.id for alarm in project.run(9).analysis.verdict.alarms] == ["rejected"]


def test_a_snapshot_is_ranked_by_change_and_not_by_size(tmp_path):
    project, rows = project_of(tmp_path, ledger, 8), ledger(9).copy()
    rows.loc[10, "paid"] -= 2000
    put(project, 9, rows)
    analysis = project.run(9).analysis
    assert [alarm.id for alarm in analysis.verdict.alarms] == ["entity:paid[account=Account Bc]"]
    assert analysis.ranked[0].row == 10
    assert analysis.ranked[0].reason.startswith("paid changed by -1,")


@pytest.mark.parametrize(
    ("failing", "status", "headline"),
    [
        ([9], "review", "Check failed: channel"),
        ([8, 9], "review", "Check failed: channel"),
        (range(1, 10), "ok", "Nothing new. Check failed: channel"),
    ],
)
def test_a_failed_warning_is_never_nothing_unusual(tmp_path, failing, status, headline):
    project = project_of(tmp_path, shop, 9)
    for number in failing:
        rows = shop(number)
        put(project, number, rows.assign(channel=rows["channel"].mask(rows.index == 0)))
    write_suite(project, FILLED)
    outcome = project.run(9)
    assert (outcome.status, outcome.headline[: len(headline)]) == (status, headline)
    assert outcome.headline.endswith(f"since {day(8)}") == (failing == [8, 9])


def test_a_scan_is_judged_against_its_baseline(tmp_path):
    shop(1).to_csv(tmp_path / "before.csv", index=False)
    pd.concat([shop(2).assign(contact=None)] * 2).to_csv(tmp_path / "now.csv", index=False)
    baseline = ["--baseline", tmp_path / "before.csv"]
    assert avf("scan", tmp_path / "now.csv", *baseline, "--out", tmp_path / "out").exit_code == 0
    verdict = json.loads((tmp_path / "out/summary.json").read_text())["analysis"]["verdict"]
    assert [alarm["id"] for alarm in verdict["alarms"]] == ["duplicates", "missing:contact"]
