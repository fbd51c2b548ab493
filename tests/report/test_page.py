import datetime as dt
import html
import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from avf.results import DayStats, Distribution
from avf.table.values import share_text
from avf_pipeline.report import charts, mutes, render_report
from avf_pipeline.report.terminal import render_text
from avf_pipeline.settings import load_dataset
from tests.pipeline.support import Project, day, payments, run_days
from tests.report.outcomes import DATE, bare, scored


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


def test_hundreds_of_wordy_patterns_and_checks_stay_under_two_megabytes():
    outcome = scored(1000, 300, lambda *_: "<" * 500, "<" * 480)
    analysis, (check,) = outcome.analysis, outcome.checks
    check.samples = [{column.name: "<" * 500 for column in analysis.columns}] * 10
    outcome.checks = [check.model_copy(update={"observed": "<" * at}) for at in range(300)]
    examples = [replace(row, row=row.row + 2000, rank=None) for row in analysis.ranked]
    analysis.patterns = [
        replace(analysis.patterns[0], examples=examples[at::200]) for at in range(200)
    ]
    page = render_report(outcome)
    assert len(page.encode()) < 2_000_000
    assert len(data_of(page)["rows"]) == 2000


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
    page = render_report(bare(status, failed_stage="score", files=good))
    assert advice in page
    assert f"--date {DATE}" in page
    assert 'href="../earlier/report.html"' in page
    assert "Ranked rows" not in page


def test_a_day_links_to_its_neighbours_and_downloads_but_not_its_model():
    outcome = scored(run_url="https://airflow.example/run")
    outcome.files["model"] = "/store/data/model.avf"
    hrefs = set(re.findall(r'href="(.*?)"', render_report(outcome)))
    assert {"../../2013-02-07/index.html", "../../2013-02-09/index.html"} <= hrefs
    assert {"outliers.csv", "../../../index.html", "https://airflow.example/run"} <= hrefs
    assert not any("model" in href for href in hrefs)


def test_a_scan_has_no_neighbours_or_mutes():
    outcome = scored(date=None)
    outcome.analysis.trend = outcome.analysis.baseline_days = []
    page = render_report(outcome)
    assert "index.html" not in page
    assert "mutes:" not in page


@given(st.text())
@example('a: "b" #\\n\x85\u2028\ufeff\U0001f642\U000e0001 ')
def test_a_mute_is_valid_yaml_for_any_id(id):
    (mute,) = yaml.safe_load(mutes.snippet(id, DATE).encode())["mutes"]
    assert (mute["pattern"], mute["expires"]) == (id, dt.date(2013, 3, 10))


def test_a_pasted_mute_quiets_its_pattern(tmp_path):
    project = Project(tmp_path).fill(1, 3)
    project.put(4, payments(4).replace(",SE,", ',"a: #b",'))
    loud = project.run(4)
    snippets = re.findall("<pre>mutes:\n(.*?)</pre>", render_report(loud), re.S)
    with project.file.open("a") as file:
        file.write(html.unescape("mutes:\n" + "".join(snippets)))
    quiet = run_days(load_dataset(project.file), [day(4)])[0]
    assert loud.status == "review"
    assert {pattern.muted for pattern in quiet.analysis.patterns} == {"Known and expected"}


@given(st.text())
@example("\x1b[2J\x9b31m\r\n\u202e")
def test_the_terminal_gets_no_control_characters_or_extra_lines(text):
    printed = render_text(scored(rows=3, text=text))
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e]", printed)
    assert printed.count("\n") == render_text(scored(rows=3)).count("\n")


def test_the_terminal_gives_the_verdict_the_top_rows_and_the_files():
    printed = render_text(scored(), top=2)
    assert printed.startswith("flights 2013-02-08: Needs review\n1 new pattern")
    assert "931 rows received (usually 880 to 940), 930 scored, 1 rejected" in printed
    assert "472 rows: c1 is rare (new)" in printed
    assert "c2 missing" not in printed, "a muted pattern"
    assert printed.count("of 10,000 rows") == 2
    assert "/edition/report.html" in printed


def test_a_share_is_never_rounded_to_all_or_none():
    shares = [0, 1e-7, 0.012, 0.51, 0.9999, 1]
    assert list(map(share_text, shares)) == ["0%", "under 0.1%", "1%", "51%", "over 99.9%", "100%"]


def assert_boxes_fit(svg):
    boxes = [r for r in ElementTree.fromstring(svg).iter("rect") if r.get("class")]
    assert boxes
    for box in boxes:
        x, y, width, height = (float(box.get(key)) for key in ("x", "y", "width", "height"))
        assert 0 <= x <= x + width <= charts.WIDTH
        assert y >= -2
        assert height > 0


@given(st.dictionaries(st.integers(0, 400), st.integers(0, 10**10), min_size=2, max_size=30))
def test_any_trend_fits_its_chart(counts):
    days = [DayStats(str(DATE + dt.timedelta(at)), n, 0, 0, 0) for at, n in sorted(counts.items())]
    assert_boxes_fit(charts.trend(days, "rows", None, ""))


@given(
    st.floats(-1e9, 1e12),
    st.sampled_from([0, 1e-9, 0.01, 3, 1e7]),
    st.lists(st.integers(0, 10**9), min_size=1, max_size=40),
)
def test_any_histogram_fits_its_chart(low, step, counts):
    edges = [low + step * at for at in range(len(counts) + 1)]
    assert_boxes_fit(
        charts.scores(Distribution(edges, counts, low, edges[-1], low, low, 0, low, 1))
    )
