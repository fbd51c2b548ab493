"""Baselines, and that the order of runs never matters."""

import datetime as dt
import json
import os
import shutil

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from avf import storage
from avf_pipeline.cluster import job, processes
from avf_pipeline.stages.plan import plan
from avf_pipeline.store import Store
from tests.pipeline.support import (
    KNOWN_COUNTRY,
    Project,
    attempts,
    avf,
    begin,
    dates,
    day,
    payments,
    ranked,
    write_suite,
)


def stale_days(project):
    return [
        str(found.date) for found in Store(project.dataset.store).days("payments") if found.stale
    ]


def test_a_cold_run_builds_its_history_and_publishes_only_its_day(anywhere):
    anywhere.fill(1, 6).put(5, payments(5, country="KP"))
    outcome = anywhere.run(5)
    assert outcome.analysis.baseline_days == dates(2, 3, 4)
    assert outcome.analysis.ranked[0].row == 199
    assert "KP" in outcome.analysis.ranked[0].reason
    assert [found.date for found in Store(anywhere.dataset.store).days("payments")] == [day(5)]
    summary = json.loads(storage.read_bytes(outcome.files["summary"]))
    assert summary["rows"] == {"received": 200, "scored": 200, "rejected": 0}
    assert all(storage.stat(uri) for uri in summary["files"].values())


@settings(max_examples=3, phases=[Phase.generate])
@given(order=st.lists(st.integers(1, 5), min_size=2, max_size=5))
def test_order_never_matters(tmp_path_factory, order):
    def results(project):
        outcomes = (Store(project.dataset.store).outcome("payments", day(n)) for n in order)
        return [(ranked(found), found.analysis.verdict, found.analysis.trend) for found in outcomes]

    forward, shuffled = (Project(tmp_path_factory.mktemp("order")).fill(1, 5) for _ in range(2))
    forward.run(1, 5)
    for number in order:
        shuffled.run(number)
    assert results(shuffled) == results(forward)


def test_a_rerun_rebuilds_nothing_and_starts_no_spark(project):
    first = project.fill(1, 4).run(4)
    os.utime(project.put(3), (1, 1))
    assert plan(begin(project.dataset, [day(4)])) is None
    assert project.run(4) == first
    assert attempts(project, "ingest") == dates(1, 2, 3, 4)


def test_a_changed_setting_rebuilds_just_what_it_affects(project):
    project.fill(1, 3).run(3)
    project.set(top=7)
    assert len(project.run(3).analysis.ranked) == 7
    assert attempts(project, "summary") == dates(1, 2, 3)
    project.set(ignore="channel")
    project.run(3)
    assert attempts(project, "summary") == dates(1, 1, 2, 2, 3, 3)
    assert attempts(project, "score") == dates(3, 3, 3)
    assert attempts(project, "ingest") == attempts(project, "validate") == dates(1, 2, 3)


def test_a_second_file_revises_the_day_and_marks_later_reports_stale(project):
    project.fill(1, 7).run(1, 7)
    project.put(2, payments(99, rows=50), "b.csv")
    assert project.run(2).rows.received == 250
    assert stale_days(project) == dates(3, 4, 5)
    assert f"stale: the data of {day(2)}" in avf("show", project.file, "--date", day(4)).output
    assert project.run(3, 5)[0].analysis.baseline_rows == 200 + 250
    assert stale_days(project) == []


def test_latest_follows_the_date_of_the_data(project):
    newest = project.fill(1, 3).run(3)
    project.run(1)
    store = Store(project.dataset.store)
    assert store.latest_model("payments") == newest.files["model"]
    assert json.loads(avf("show", project.file, "--json").stdout)["date"] == str(day(3))
    assert str(day(3)).encode() in storage.read_bytes(f"{store.reports}/payments/index.html")


def test_invalid_days_and_incidents_stay_out_of_the_baseline(project):
    project.set(baseline={"days": 5, "min_days": 2, "incidents": [day(1)]})
    write_suite(project, KNOWN_COUNTRY)
    project.fill(1, 6).put(3, payments(3, country="KP"))
    outcome = project.run(6)
    assert outcome.analysis.baseline_days == dates(2, 4, 5)
    assert outcome.notices == [f"Left out of the baseline as invalid: {day(3)}."]


def test_weekdays_can_be_matched(project):
    project.set(baseline={"days": 14, "same_weekday": True})
    assert project.fill(1, 15).run(15).analysis.baseline_days == dates(1, 8)


def test_with_too_little_history_a_day_is_scored_against_itself(project):
    assert project.fill(1, 2).run(2).analysis.baseline.startswith("itself")


def test_history_outlives_its_source(project):
    project.fill(1, 4).run(3)
    for number in (1, 2, 3):
        shutil.rmtree(project.folder / "in" / str(day(number)))
    project.set(read={"missing": ["?"]})
    assert project.run(4).analysis.baseline_days == dates(1, 2, 3)


def test_a_muted_pattern_is_still_counted(project):
    project.fill(1, 3).put(4, payments(4).replace(",FR,", ",KP,"))
    (pattern,) = [found for found in project.run(4).analysis.patterns if "KP" in found.reason]
    project.set(mutes=[{"pattern": pattern.id, "reason": "known", "expires": day(9)}])
    (muted,) = [found for found in project.run(4).analysis.patterns if found.id == pattern.id]
    assert (muted.muted, muted.rows) == ("known", pattern.rows)


def table(days, per_day=60):
    """Times in UTC, spread over whole days in New York."""
    start = dt.datetime.fromisoformat("2024-03-01T05:00Z")
    times = (start + dt.timedelta(days=number / per_day) for number in range(days * per_day))
    lines = (f"r{n},{time:%Y-%m-%dT%H:%M:%SZ},{'ab'[n % 2]}\n" for n, time in enumerate(times))
    return "id,at,kind\n" + "".join(lines)


def test_one_table_is_split_by_the_days_of_its_zone(anywhere):
    source = f"{anywhere.root}/all.csv"
    anywhere.set(source=source, date_column="at", timezone="America/New_York")
    storage.write_bytes(source, table(4).encode())
    outcomes = anywhere.run(3, 5)
    assert [found.rows.received for found in outcomes] == [60, 60, 0]
    assert outcomes[2].status == "no_data"
    assert all(120 <= row.row < 180 for row in outcomes[0].analysis.ranked)

    storage.write_bytes(source, table(5).encode())
    assert anywhere.run(5).analysis.baseline_days == dates(2, 3, 4)
    assert attempts(anywhere, "summary") == dates(1, 2, 3, 4, 5)
    assert stale_days(anywhere) == []


def test_the_days_own_date_is_not_scored(project):
    lines = [f"r{d}-{n},2024030{d},{'ab'[n % 2]}\n" for d in (1, 2, 3) for n in range(50)]
    (project.folder / "all.csv").write_text("id,on,kind\n" + "".join(lines) + "r,,a\n")
    project.set(source="all.csv", date_column="on")
    outcome = project.run(3)
    assert (outcome.status, outcome.rows.scored) == ("ok", 50)
    assert {view.name: view.role for view in outcome.analysis.columns}["on"] == "skipped"
    assert "no on belong to no day: 1" in outcome.notices[-1]


def test_a_source_with_no_days_is_scored_against_itself_and_measured(project):
    rows = "".join(f"{n},a,x,0\n" for n in range(40))
    (project.folder / "all.csv").write_text(f"id,kind,size,fraud\n{rows}40,b,y,1\n")
    project.set(source="all.csv", label="fraud", top=1)
    outcome = project.run(3)
    assert outcome.analysis.baseline_days == []
    assert (outcome.metrics.true_positives, outcome.metrics.roc_auc) == (1, 1.0)
    project.run(4)
    assert attempts(project, "raw") == ["whole"]


def test_a_long_range_is_spread_over_processes_with_the_same_result(tmp_path, monkeypatch):
    expected = Project(tmp_path / "threads").fill(1, 4).run(1, 4)
    monkeypatch.setattr(processes, "ITEMS_FOR_A_PROCESS", 1)
    monkeypatch.setattr(processes, "usable_cores", lambda: 2)
    monkeypatch.setattr(processes, "Threads", None)
    found = Project(tmp_path / "processes").fill(1, 4).run(1, 4)
    assert list(map(ranked, found)) == list(map(ranked, expected))


def test_a_large_day_is_left_to_spark(project, monkeypatch):
    spec = plan(begin(project.fill(1, 1).dataset, [day(1)]))
    monkeypatch.setattr(job, "SMALL_DAY_CELLS", 799)
    assert not job.run_if_small(spec)
    monkeypatch.setattr(job, "SMALL_DAY_CELLS", 800)
    assert job.run_if_small(spec)
    assert attempts(project, "score") == dates(1)
