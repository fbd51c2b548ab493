"""Links to a day, an alarm, a row or a filter, followed in a browser."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from avf_pipeline.report import render_report
from tests.pipeline.support import Project, avf, payments
from tests.report.outcomes import with_alarms

pytestmark = pytest.mark.browser
CLIPBOARD = {"permissions": ["clipboard-read", "clipboard-write"]}


def copied(page, selector):
    button = page.locator(selector).first
    button.click()
    expect(button).to_have_text("Copied")
    return page.evaluate("navigator.clipboard.readText()")


def arrive(page, url):
    page.goto("about:blank")
    page.goto(url)


def ranks(page):
    return page.locator("#row-table tbody td:first-child").all_inner_texts()


def test_a_link_opens_the_same_alarm(show):
    page = show(with_alarms(text=" & #=%+ü"), **CLIPBOARD)
    page.click(".alarm.muted summary")
    link = copied(page, ".alarm.muted [data-link]")
    arrive(page, link)
    expect(page.locator(".alarm.muted .chart")).to_be_in_viewport()
    arrive(page, link.replace("c3", "c9"))
    assert "linked alarm is not in this report" in page.inner_text("#message")


def test_a_link_and_back_both_bring_back_the_filter(show):
    page = show(with_alarms(cell=lambda row, _: "even" if row % 2 == 0 else "odd"), **CLIPBOARD)
    page.click(".alarm [data-show]")
    page.fill("#row-search", "even")
    page.click("#row-table th >> text=Rank")
    page.click(".bar >> text=Columns")
    link = copied(page, "#row-link")
    for come_back in (page.go_back, lambda: page.goto(link)):
        page.goto("about:blank")
        come_back()
        assert ranks(page) == ["3", "1"]
        assert page.input_value("#row-search") == "even"
        assert page.input_value("#row-filter") == "alarm:missing:c2"


def test_back_closes_a_row_and_stays_on_the_report(show):
    page = show(with_alarms())
    page.click(".examples tbody button")
    page.keyboard.press("ArrowRight")
    page.go_back()
    expect(page.locator("#drawer")).to_be_hidden()
    expect(page.get_by_label("Open example row 2002").first).to_be_focused()


def test_a_link_to_a_row_survives_a_rerun_and_a_clean(browser, tmp_path):
    project = Project(tmp_path)
    header, *lines = payments(1, country="XX").splitlines(keepends=True)
    project.put(1, "".join([header, *lines]))
    first = project.run(1)
    page = browser.new_page(**CLIPBOARD)
    page.goto(Path(first.files["report"]).as_uri())
    page.fill("#row-search", "p1-199")
    page.click("#row-table tbody button")
    links = {"copied": copied(page, "#drawer-link"), "address bar": page.url}

    project.put(1, "".join([header, *lines[10:]]))
    second = Path(project.run(1).files["report"]).as_uri()

    def assert_shows_the_row():
        expect(page.locator("#drawer")).to_contain_text("p1-199")
        expect(page.locator("#drawer")).to_contain_text("data row 190")
        assert page.url.startswith(second)

    arrive(page, links["copied"])
    assert_shows_the_row()
    arrive(page, links["address bar"])
    page.click("#drawer >> text=Open the current report")
    assert_shows_the_row()

    assert avf("clean", project.file).exit_code == 0
    arrive(page, links["address bar"])
    assert_shows_the_row()
    assert "which has been removed" in page.inner_text("#message")
    page.close()


def test_a_framed_page_follows_the_dark_mode_of_airflow(browser):
    pages = {
        "/": '<html class="dark"><iframe src="/report">',
        "/report": render_report(with_alarms()),
    }
    page = browser.new_page(color_scheme="light")
    page.route(
        "http://localhost/**",
        lambda route: route.fulfill(content_type="text/html", body=pages[route.request.url[16:]]),
    )
    page.goto("http://localhost/")
    card = page.frame_locator("iframe").locator(".verdict")
    expect(card).to_have_css("background-color", "rgb(24, 29, 38)")
    page.evaluate("document.documentElement.className = 'light'")
    expect(card).to_have_css("background-color", "rgb(255, 255, 255)")
    page.close()
