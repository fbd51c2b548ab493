import pytest
import yaml

from avf.results import Metrics
from avf_pipeline.report import DayEntry, render_index
from tests.report.outcomes import DATE, bare, scored

pytestmark = pytest.mark.browser
MARKUP = "</script><!--<script><img src=x onerror=console.log(1)>\"'&amp;{{ 7 * 7 }}"
PHONE = {"viewport": {"width": 360, "height": 740}}


def column(page, number):
    return page.locator(f"#row-table tbody td:nth-child({number})").all_inner_texts()


def test_the_first_screen_answers_whether_to_worry(show):
    page = show(scored())
    for selector in (".verdict .status", ".headline", ".tiles", ".warnings", ".pattern", "#trend"):
        box = page.locator(selector).first.bounding_box()
        assert box["y"] + box["height"] <= 768, selector
    assert page.inner_text(".verdict .status") == "Needs review"


def test_rows_sort_by_number_with_missing_last(show):
    values = ["10", None, "9", "-2.5", "1e3"]
    page = show(scored(5, cell=lambda row, _: values[row % 5]))
    page.click("#row-table th >> text=c1")
    assert column(page, 4) == ["-2.5", "9", "10", "1e3", "missing"]
    page.click("#row-table th >> text=c1")
    assert column(page, 4) == ["1e3", "10", "9", "-2.5", "missing"]


def test_rows_are_searched_paged_and_filtered_by_pattern(show):
    page = show(scored(cell=lambda row, _: f"Name{row}."))
    page.click("#row-more")
    assert len(column(page, 1)) == 40
    page.fill("#row-search", "name33. rare")
    assert column(page, 1) == ["34"]
    page.click(".pattern summary")
    page.click("text=Show rows")
    page.click("#row-more")
    assert column(page, 1) == [*map(str, range(1, 40, 2)), "example"]


def test_a_row_opens_by_keyboard_with_its_cause_and_source(show):
    page = show(scored())
    opener = page.get_by_label("Open rank 7", exact=True)
    opener.press("Enter")
    assert "data row 2 of b.csv" in page.inner_text("#drawer")
    assert page.inner_text("#drawer .levels .cause").split() == ["rare", "<0.1%"]
    assert page.inner_text("#drawer dd.cause") == "48"
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#drawer-title") == "Rank 8"
    page.keyboard.press("Escape")
    assert page.is_hidden("#drawer")
    assert opener.evaluate("button => button === document.activeElement")


def test_the_copied_mute_names_its_pattern(show):
    outcome = scored(text=MARKUP)
    page = show(outcome, permissions=["clipboard-read", "clipboard-write"])
    page.click(".pattern summary")
    page.click("text=Copy")
    page.wait_for_selector("text=Copied")
    (mute,) = yaml.safe_load(page.evaluate("navigator.clipboard.readText()"))["mutes"]
    assert mute["pattern"] == outcome.analysis.patterns[0].id


def test_users_text_stays_text(show):
    page = show(scored(text=MARKUP, dataset=MARKUP, run_url="javascript:console.log(1)"))
    page.click("#row-table tbody button")
    assert page.locator("img, a[href^=javascript]").count() == 0
    assert page.locator("script").count() == 2
    assert page.inner_text("#drawer dd.cause") == f"0{MARKUP}"
    assert page.inner_text(".headline").endswith(MARKUP)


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
    assert page.locator("#labels svg path").bounding_box()["height"] > 100


def test_no_page_is_wider_than_a_phone(show):
    long = "W" * 200
    index = render_index({long: [DayEntry(DATE, "failed", long, "a.html")]})
    for page in (scored(columns=30, text=long, dataset=long), bare(headline=long), index):
        assert show(page, **PHONE).evaluate("document.documentElement.scrollWidth") <= 360


def test_dark_mode_is_dark_and_print_is_light(show):
    page = show(scored(columns=30), color_scheme="dark")
    red = "parseInt(getComputedStyle(document.querySelector('.card')).backgroundColor.slice(4))"
    assert page.evaluate(red) < 50
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 794, "height": 1123})
    assert page.evaluate(red) == 255
    assert page.locator("#rows .scroll").evaluate("box => box.scrollWidth <= box.clientWidth")
