import datetime as dt
import html
import json
import re
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from avf.results import Alarm
from avf.table.values import share_text
from avf_pipeline.outcome import Outcome
from avf_pipeline.report import render_report
from avf_pipeline.report.terminal import render_text
from tests.pipeline.support import Project, avf, day
from tests.report.outcomes import DATE, bare, scored, with_alarms


def data_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page, re.S)[1])


@pytest.mark.parametrize(
    ("columns", "value", "text"),
    [
        (300, "0.142857", ""),
        (300, "x" * 100_000, ""),
        (300, "<" * 500, "<" * 2000),
        (8, "🙂" * 5000, "🙂" * 5000),
    ],
    ids=["wide", "wide and long", "all escapes", "four bytes a character"],
)
def test_a_thousand_rows_stay_under_two_megabytes(columns, value, text):
    outcome = scored(1000, columns, lambda *_: value, text)
    page = render_report(outcome)
    data = data_of(page)
    assert len(page.encode()) < 2_000_000
    assert sum(row["rank"] is not None for row in data["rows"]) == 1000
    assert [at for at, _ in data["cells"][:2]] == [1, 2], "the columns that drive scores are kept"


def test_hundreds_of_wordy_alarms_patterns_and_checks_stay_under_two_megabytes():
    outcome = with_alarms("<" * 480, rows=1000, columns=300, cell=lambda *_: "<" * 500)
    analysis, (check,) = outcome.analysis, outcome.checks
    alarm = analysis.verdict.alarms[0]
    alarm.symptoms, alarm.examples, alarm.usual_examples = alarm.symptoms * 50, [], []
    alarm.values = {str(DATE - dt.timedelta(back)): 0.5 for back in range(731)}
    analysis.verdict.alarms = [alarm] * 100
    analysis.patterns[0].mute_ids = ["<" * 100] * 50
    check.samples = [{column.name: "<" * 500 for column in analysis.columns}] * 10
    outcome.checks = [check.model_copy(update={"observed": "<" * at}) for at in range(300)]
    examples = [replace(row, row=row.row + 2000, rank=None) for row in analysis.ranked]
    analysis.patterns = [
        replace(analysis.patterns[0], examples=examples[at::200]) for at in range(200)
    ]
    page = render_report(outcome)
    assert len(page.encode()) < 2_000_000
    assert len(data_of(page)["rows"]) == 1000 + 20 * 5


def test_a_row_is_traced_to_its_file_past_an_empty_one():
    data = data_of(render_report(scored()))
    sources = [(data["files"][file], at) for file, at in (r["source"] for r in data["rows"][4:6])]
    assert sources == [("a.csv", 5), ("b.csv", 1)]


@pytest.mark.parametrize(
    ("status", "advice"),
    [("no_data", "was delivered"), ("invalid", "sent again"), ("failed", "<code>score</code>")],
)
def test_an_unscored_day_says_what_to_do(status, advice):
    good = {"last_good_report": f"/store/reports/flights/{DATE}/earlier/report.html"}
    known = {"dataset_file": "my sets/f.yaml", "last_good_day": "2013-02-05"}
    page = render_report(bare(status, failed_stage="score", files=good, **known))
    assert advice in page
    assert f"avf run 'my sets/f.yaml' --date {DATE}" in html.unescape(page)
    assert 'href="../../2013-02-05/index.html"' in page
    assert 'href="../earlier/report.html"' in page
    assert "Ranked rows" not in page


def test_a_day_links_to_its_neighbours_and_downloads_but_not_its_model():
    outcome = scored(run_url="https://airflow.example/run")
    outcome.files["model"] = "/store/data/model.avf"
    hrefs = set(re.findall(r'href="(.*?)"', render_report(outcome)))
    assert {"../../2013-02-07/index.html", "../../2013-02-09/index.html"} <= hrefs
    assert {"outliers.csv", "https://airflow.example/run"} <= hrefs
    assert "../../../index.html#set-flights" in hrefs
    assert not any("model" in href for href in hrefs)


def test_an_alarm_links_to_all_its_rows():
    outcome = with_alarms()
    outcome.files["rejected"] = "/store/reports/flights/day/edition/rejected.csv"
    outcome.analysis.verdict.alarms.append(Alarm("rejected", "rejected", "Some", rows=7))
    links = re.findall('href="(.*?)" download>Download (.*?)<', render_report(outcome))
    assert links == [("alarm-1.csv", "472 rows"), ("rejected.csv", "7 rows")]


def test_a_scan_has_no_neighbours_or_answers():
    outcome = scored(date=None)
    outcome.analysis.trend = outcome.analysis.baseline_days = []
    page = render_report(outcome)
    assert not re.search('href="[^"]*index.html', page)
    assert "data-answer=" not in page


@given(st.text())
@example("\x1b[2J\x9b31m\r\n\u202e")
def test_the_terminal_gets_no_control_characters_or_extra_lines(text):
    printed = render_text(with_alarms(rows=3, text=text))
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e]", printed)
    assert printed.count("\n") == render_text(with_alarms(rows=3)).count("\n")


def test_the_terminal_gives_the_verdict_the_top_rows_and_the_files():
    printed = render_text(scored(), top=2)
    assert printed.startswith("flights 2013-02-08: Needs review\n1 new pattern")
    assert "931 rows received (usually 880 to 940), 930 scored, 1 rejected" in printed
    assert "472 rows: c1 is rare (new)" in printed
    assert "Muted\n  7 rows: c2 missing (known)\n" in printed
    assert printed.count("of 10,000 baseline rows") == 2
    assert "/edition/report.html" in printed


def test_a_share_is_never_rounded_to_all_or_none():
    shares = [0, 1e-7, 0.012, 0.51, 0.9999, 1]
    assert list(map(share_text, shares)) == ["0%", "under 0.1%", "1%", "51%", "over 99.9%", "100%"]


def test_the_terminal_gives_each_alarm_with_its_id_and_rows():
    printed = render_text(with_alarms())
    assert re.search(r"id: +missing:c2\n +rows: \S+/alarm-1.csv", printed)
    assert printed.count("930 rows; usually 2,000") == 1
    assert "Muted\n  c3 is missing in 472 of 930 rows (51%); usually 1% (a known gap)" in printed


def test_the_terminal_sets_the_most_usual_rows_apart():
    outcome = scored(rows=30)
    for row in outcome.analysis.ranked[20:]:
        row.tail = "high"
    odd, usual = render_text(outcome, top=2).split("Ranked rows")[1].split("Most usual rows")
    ranks = [re.findall(r"^ +(\d+) ", part, re.M) for part in (odd, usual)]
    assert ranks == [["1", "2"], ["21", "22"]]


def test_a_long_column_name_leaves_room_for_what_is_said():
    outcome = with_alarms(text=" How satisfied were you?" * 100)
    for shown in (render_text(outcome), render_report(outcome)):
        assert "is missing in 472 of 930 rows (51%)" in shown
        assert "is rare: 3 of 10,000" in shown


@pytest.mark.parametrize(
    ("outcome", "said", "unsaid"),
    [
        (bare(date=None), "avf scan</code> again", "whoever sends"),
        (bare(dataset="file-typo-1a2b"), "avf-any-file</code> again", "avf run"),
        (bare("closed"), "nothing to do", "What to do"),
        (scored().model_copy(update={"status": "learning"}), "no all-clear", "What to do"),
    ],
    ids=["scan", "single file", "closed", "learning"],
)
def test_advice_fits_the_kind_of_run(outcome, said, unsaid):
    page = render_report(outcome)
    assert said in page
    assert unsaid not in page


def test_show_lists_days_as_json(tmp_path):
    project = Project(tmp_path).fill(1, 1)
    assert json.loads(avf("show", project.file, "--list", "--json").stdout) == []
    outcomes = project.run(1, 2)
    listed = json.loads(avf("show", project.file, "--list", "--json").stdout)
    assert [(each["date"], each["status"], each["report"]) for each in listed] == [
        (str(day(1)), outcomes[0].status, outcomes[0].files["report"]),
        (str(day(2)), "no_data", outcomes[1].files["report"]),
    ]


def test_the_summaries_of_the_first_release_still_render():
    with tarfile.open(Path(__file__).parents[1] / "release/v1/project.tar.xz") as archive:
        names = [name for name in archive.getnames() if name.endswith("/summary.json")]
        outcomes = [Outcome.model_validate_json(archive.extractfile(n).read()) for n in names]
    assert {outcome.status for outcome in outcomes} == {"ok", "review", "invalid"}
    for outcome in outcomes:
        for shown in (render_text(outcome), html.unescape(render_report(outcome))):
            assert outcome.headline.split(" (")[0] in shown
            assert ("(The kiosks are on trial)" in shown) == (outcome.date == "2026-03-12")
