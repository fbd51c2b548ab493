import codecs
import csv
import io

import pytest

from avf.results import Metrics
from avf_pipeline.report import DayEntry, render_index
from tests.pipeline.support import avf
from tests.report.outcomes import DATE, bare, scored, with_alarms

pytestmark = pytest.mark.browser
MARKUP = "</script><!--<script><img src=x onerror=console.log(1)>\"'&amp;{{ 7 * 7 }}"
PHONE = {"viewport": {"width": 360, "height": 740}}


def column(page, number):
    return page.locator(f"#row-table tbody td:nth-child({number})").all_inner_texts()


def focused(page):
    return page.evaluate("document.activeElement.ariaLabel")


def test_the_first_screen_answers_whether_to_worry(show):
    page = show(with_alarms())
    for selector in (".verdict", ".alarm .chart", ".spread", ".alarm .actions"):
        box = page.locator(selector).first.bounding_box()
        assert box["y"] + box["height"] <= 768, selector
    assert page.inner_text(".verdict .status") == "Needs review"
    said = " ".join(page.inner_text(".alarm").split())
    for fact in ("472 of 930 rows", "this day 51%", "range 0% to 3%", "began on 7 Feb", "50 of 50"):
        assert fact in said
    assert page.locator(".alarm[open] rect.flagged").count() == 2
    examples = page.locator(".alarm[open] .examples td:nth-child(-n+2)").all_inner_texts()
    assert examples == ["In the alarm", "e2001", "In the alarm", "e2002", "Usual", "e2003"]
    assert "Muted: c3 is missing" in page.inner_text(".verdict")
    counts = page.locator("#row-table .reason span").all_inner_texts()
    assert counts[:2] == ["3 of 10,000 baseline rows", "among the alarm's 472 rows"]


def test_rows_sort_by_number_with_words_and_missing_last(show):
    values = ["10", None, "9", "-2.5", "1e3", "n/a", "-10"]
    page = show(scored(7, cell=lambda row, _: values[row % 7]))
    page.click("#row-table th >> text=c1")
    assert column(page, 4) == ["-10", "-2.5", "9", "10", "1e3", "n/a", "missing"]
    page.click("#row-table th >> text=c1")
    assert column(page, 4) == ["1e3", "10", "9", "-2.5", "-10", "n/a", "missing"]


def test_rows_are_searched_paged_and_filtered_by_pattern(show):
    page = show(scored(cell=lambda row, _: f"Name{row}."))
    page.click("#row-more")
    assert len(column(page, 1)) == 40
    assert focused(page) == "Open rank 16"
    page.fill("#row-search", "name33.")
    assert column(page, 1) == ["34"]
    page.click(".pattern summary")
    page.click(".pattern >> text=Show in the table")
    page.click("#row-more")
    assert column(page, 1) == [*map(str, range(1, 40, 2)), "example"]
    assert "21 of the pattern's 472 rows" in page.inner_text("#row-scope")


def test_a_search_reads_values_not_causes_and_ignores_accents(show):
    values = ["Zürich", "rare", "Tromsø", "Bern"]
    page = show(scored(4, cell=lambda row, _: values[row % 4]))
    for query, ranks in {"zurich": ["1"], "RARE": ["2"], "tromso": ["3"], "Bérn": ["4"]}.items():
        page.fill("#row-search", query)
        assert column(page, 1) == ranks
    assert "Only the 4 ranked rows of 930 were searched" in page.inner_text("#row-scope")


def test_the_most_usual_rows_are_set_apart(show):
    outcome = scored(6)
    for row in outcome.analysis.ranked[4:]:
        row.tail = "high"
    page = show(outcome)
    assert column(page, 1) == ["1", "2", "3", "4"]
    page.select_option("#row-filter", label="The most usual rows")
    assert column(page, 1) == ["5", "6"]


def test_the_filtered_table_downloads_whole_and_safe_for_a_spreadsheet(show):
    values = ['Zürich, "old"\ntown ' + "x" * 900, "=1+1", "-2.5", None]
    page = show(with_alarms(cell=lambda row, column: values[column] if row in (0, 7) else "other"))
    page.fill("#row-search", "zurich")
    with page.expect_download() as started:
        page.click("text=Download these 2 rows")
    content = started.value.path().read_bytes()
    assert content.startswith(codecs.BOM_UTF8)
    _, second = csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    assert [second[f"c{at}"] for at in range(4)] == [values[0], "'=1+1", "-2.5", ""]
    assert (second["avf_rank"], second["avf_file"], second["avf_row_in_file"]) == (
        "8",
        "b.csv",
        "3",
    )


def test_a_row_scored_in_a_segment_is_charted_against_that_segment(show, tmp_path):
    lines = ["web,card"] * 299 + ["web,cash"] + ["shop,cash"] * 400 + ["shop,card"] * 300
    (source := tmp_path / "sales.csv").write_text("\n".join(["channel,payment", *lines]))
    scan = avf("scan", source, "--segment-by", "channel", "--out", tmp_path / "out")
    assert scan.exit_code == 0, scan.output
    page = show((tmp_path / "out" / "report.html").read_text())
    page.click("#row-table tbody button")
    chart = " ".join(page.inner_text("#drawer .levels").split())
    assert chart == "payment, where channel = web Rows Share card 299 99.7% cash 1 0.3%"


def test_a_row_opens_by_keyboard_with_its_cause_and_source(show):
    page = show(scored())
    page.get_by_label("Open rank 7", exact=True).press("Enter")
    assert "data row 2 of b.csv" in page.inner_text("#drawer")
    assert page.inner_text("#drawer .levels .cause").split() == ["rare", "<0.1%"]
    assert page.inner_text("#drawer dd.cause") == "48"
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#drawer-title") == "Rank 8"
    page.keyboard.press("Escape")
    page.wait_for_url(lambda url: "row=" not in url)
    assert page.is_hidden("#drawer")
    assert focused(page) == "Open rank 8"


def test_users_text_stays_text(show):
    page = show(with_alarms(text=MARKUP, dataset=MARKUP, run_url="javascript:console.log(1)"))
    page.click("#row-table tbody button")
    assert page.locator("img, a[href^=javascript]").count() == 0
    assert page.locator("script").count() == 2
    assert page.inner_text("#drawer dd.cause") == f"0{MARKUP}"
    assert page.inner_text(".spread th").endswith(MARKUP)


def test_invisible_differences_are_shown(show):
    values = ["UPS ", "", "a\nb", "a\u200bb"]
    page = show(scored(4, cell=lambda row, _: values[row % 4]))
    assert column(page, 4) == ["UPS␣", "empty", "a↵b", "a\\u200bb"]


def test_a_wide_table_says_what_was_cut_and_finds_any_column(show):
    page = show(scored(1000, 300, cell=lambda *_: "long " * 100))
    assert "of 300 columns are shown" in page.inner_text("#row-cuts")
    assert "cut at 40 characters" in page.inner_text("#row-cuts")
    page.fill("#column-search", "c299")
    assert page.locator("#column-cards .levels").count() == 1


def test_labels_bring_metrics_and_a_curve(show):
    curve = [(0.1, 1.0), (0.5, 0.8), (1.0, 0.1)]
    metrics = Metrics("1", 40, 30, 10, 5, 885, 0, 0.857, 0.989, 0.984, 0.75, 0.97, None, curve)
    page = show(scored(metrics=metrics))
    assert "ROC-AUC 0.970 Average precision n/a" in " ".join(page.inner_text("#labels").split())
    assert page.locator("#labels svg polyline").bounding_box()["height"] > 100


def test_no_page_is_wider_than_a_phone(show):
    long = "W" * 200
    index = render_index({long: [DayEntry(DATE, "failed", long, "a.html")]})
    for page in (with_alarms(columns=30, text=long, dataset=long), bare(headline=long), index):
        assert show(page, **PHONE).evaluate("document.documentElement.scrollWidth") <= 360


def test_dark_mode_is_dark_and_print_is_light(show):
    page = show(scored(columns=30), color_scheme="dark")
    red = "parseInt(getComputedStyle(document.querySelector('.card')).backgroundColor.slice(4))"
    assert page.evaluate(red) < 50
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 794, "height": 1123})
    assert page.evaluate(red) == 255
    assert page.locator("#rows .scroll").evaluate("box => box.scrollWidth <= box.clientWidth")
