import shutil

import pytest

from avf_pipeline.report import render_report

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    """Opens an outcome's report. The test fails on any script error, refusal or request."""
    faults, pages = [], []

    def opened(outcome, **screen):
        path = tmp_path / "report.html"
        path.write_text(outcome if isinstance(outcome, str) else render_report(outcome), "utf-8")
        page = browser.new_page(**{"viewport": {"width": 1366, "height": 768}} | screen)
        page.set_default_timeout(15_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda sent: sent.url != path.as_uri() and faults.append(sent.url))
        page.goto(path.as_uri())
        pages.append(page)
        return page

    yield opened
    for page in pages:
        page.close()
    assert faults == []
