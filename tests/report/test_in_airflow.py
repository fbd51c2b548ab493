"""The reports in the Airflow that `avf up` starts."""

import http.client
import json
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import boto3
import pytest
from playwright.sync_api import expect

from avf_pipeline.cli.local import stack as local_stack
from avf_pipeline.cli.local.stack import USER, running
from tests.answers.plugin import address, answers_address
from tests.answers.support import without_channel
from tests.pipeline.support import Project, day
from tests.report.webhook import webhook

pytestmark = pytest.mark.airflow
PATIENCE_MS = 240_000
VIEWER = "bo"


def with_a_viewer(*arguments, configure=local_stack._configure):
    stack = configure(*arguments)
    stack.env["AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS"] += f",{VIEWER}:viewer"
    passwords = dict.fromkeys([USER, VIEWER], stack.password)
    (stack.home / "passwords.json").write_text(json.dumps(passwords))
    return stack


@pytest.fixture(scope="module")
def site(tmp_path_factory, aws_endpoint):
    """One data set on disk, and one in a bucket that only an Airflow connection can reach."""
    folder = tmp_path_factory.mktemp("project")
    local = Project(folder, schedule="manual", notify={"slack": "alerts"}).fill(1, 3)
    local.put(4, without_channel(4, country="Atlantis"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", aws_endpoint)
        boto3.client("s3").create_bucket(Bucket="served-reports")
        keys = {"name": "remote", "aws_conn_id": "bucket", "schedule": "manual"}
        remote = Project(folder / "elsewhere", "s3://served-reports", **keys).fill(1, 1)
        outcomes = {"payments": local.run(1), "remote": remote.run(1)}
    remote.file.rename(local.file.with_name("remote.yaml"))

    with (
        mock.patch.object(local_stack, "_configure", with_a_viewer),
        webhook() as slack,
        running(folder, port=0) as stack,
        stack.api() as api,
    ):
        connection = {"connection_id": "bucket", "conn_type": "aws", "login": "a", "password": "b"}
        connection["extra"] = json.dumps({"endpoint_url": aws_endpoint})
        for one in (connection, {"connection_id": "alerts"} | slack.connection):
            api.post(f"{stack.url}/api/v2/connections", json=one).raise_for_status()
        yield SimpleNamespace(stack=stack, url=stack.url, api=api, slack=slack, outcomes=outcomes)


def get_as_typed(site, path, logged_in=True):
    """Unlike requests, http.client leaves the dots of a path alone."""
    connection = http.client.HTTPConnection(site.url.removeprefix("http://"))
    token = {"Authorization": site.api.headers["Authorization"]}
    connection.request("GET", path, headers=token if logged_in else {})
    reply = connection.getresponse()
    return reply.status, reply.read().decode()


def log_in(browser, site, path, user=USER):
    page = browser.new_page(viewport={"width": 1440, "height": 900}, locale="en-US")
    page.set_default_timeout(PATIENCE_MS)
    page.goto(site.url + path)
    page.fill("input[name=username]", user)
    page.fill("input[name=password]", site.stack.password)
    page.click("button[type=submit]")
    return page


@pytest.mark.parametrize("name", ["payments", "remote"])
def test_a_report_and_its_downloads_are_served_from_either_store(site, name):
    outcome = site.outcomes[name]
    report = site.api.get(site.url + address(outcome.files["report"]))
    assert report.headers["Content-Type"].startswith("text/html")
    assert f"<title>{name} {day(1)}" in report.text
    outliers = site.api.get(site.url + address(outcome.files["outliers"]))
    assert outliers.headers["Content-Disposition"] == "attachment"
    assert outliers.text.lstrip("\ufeff").startswith("avf_rank")
    calendar = site.api.get(f"{site.url}/avf/").text
    assert f"{name}/{day(1)}/index.html" in calendar


def test_nothing_is_served_without_a_login(site):
    files = site.outcomes["payments"].files
    paths = ["/avf/", "/avf/reports/index.html", "/avf/runs/avf_payments/any"]
    paths.append(answers_address(site.outcomes["payments"]))
    for path in [*paths, address(files["report"]), address(files["outliers"])]:
        assert get_as_typed(site, path, logged_in=False)[0] == 401, path
    mistyped = site.api.get(site.url + paths[1], headers={"Authorization": "Bearer mistyped"})
    assert mistyped.status_code == 403


def test_nothing_outside_the_reports_is_served(site):
    store = Path(site.outcomes["payments"].files["report"]).parents[4]
    private = f"manifests/payments/{day(1)}.json"
    (store / "reports/payments/link.json").symlink_to(store / private)
    assert (store / "reports/payments/link.json").is_file()
    for path in [
        f"payments/../../{private}",
        f"payments/%2e%2e/%2e%2e/{private}",
        f"payments/..%2F..%2F{private}",
        f"../{private}",
        f"remote/../../manifests/remote/{day(1)}.json",
        f"payments/{store}/{private}",
        "payments/link.json",
        f"payments/{day(1)}/index.html/more",
    ]:
        status, text = get_as_typed(site, f"/avf/reports/{path}")
        assert (status, "No such report" in text) == (404, True), path


@pytest.mark.browser
def test_a_message_s_link_leads_through_the_login_to_the_report(browser, site):
    page = log_in(browser, site, f"/avf/reports/remote/{day(1)}#rows")
    assert page.inner_text(".headline") == site.outcomes["remote"].headline
    assert page.url.endswith("#rows")
    page.click("a[rel=next]")
    page.get_by_text("All reports").click()
    expect(page.locator("#set-payments, #set-remote")).to_have_count(2, timeout=PATIENCE_MS)
    page.close()


@pytest.mark.browser
def test_only_an_editor_on_the_report_itself_can_answer(browser, site):
    outcome = site.outcomes["remote"]
    report, answers = address(outcome.files["report"]), site.url + answers_address(outcome)
    editor = log_in(browser, site, report)
    editor.click("[data-answer=incident]")
    editor.click("#ask-send")
    assert f"by {USER}" in editor.inner_text("#day-answers p")

    viewer = log_in(browser, site, report, VIEWER)
    assert f"by {USER}" in viewer.inner_text("#day-answers p")
    assert viewer.is_disabled("[data-answer=incident]")
    assert not viewer.get_by_role("button", name="Undo").count()
    body, own = json.dumps({"kind": "bad", "row": 1}), {"X-AVF-Request": "1"}
    sent = viewer.request.post(answers, data=json.loads(body), headers=own)
    assert (sent.status, "may edit the DAG avf_remote" in sent.text()) == (403, True)
    viewer.close()

    # Another port of the same host is the hardest case: the browser does send the cookie.
    editor.goto(site.slack.connection["password"])
    with editor.expect_response(answers) as forged:
        request = {"method": "POST", "mode": "no-cors", "credentials": "include", "body": body}
        editor.evaluate("([url, request]) => { fetch(url, request) }", [answers, request])
    assert forged.value.status == 403
    assert [one["kind"] for one in site.api.get(answers).json()["answers"]] == ["incident"]

    editor.goto(site.url + report)
    editor.get_by_role("button", name="Undo").click()
    editor.locator("#day-answers p").wait_for(state="detached")
    assert site.api.get(answers).json()["answers"] == []
    editor.close()


@pytest.mark.browser
def test_a_newcomer_logs_in_triggers_a_run_and_reads_its_report(browser, site):
    page = log_in(browser, site, "/dags/avf_payments")
    page.get_by_role("button", name="Trigger").first.click()
    page.fill("input[name=element_date]", str(day(4)))
    page.keyboard.press("Tab")
    page.get_by_role("dialog").get_by_role("button", name="Trigger").click()
    page.wait_for_url("**/runs/**")
    run = page.url
    page.get_by_role("link", name="Report", exact=True).click()

    report = page.frame_locator("iframe")
    assert report.locator(".verdict time").get_attribute("datetime") == str(day(4))
    expect(report.locator("#row-table tr[data-row]").first).to_contain_text("Atlantis")
    with page.expect_download() as download:
        report.get_by_role("link", name="outliers.csv").click()
    assert "Atlantis" in Path(download.value.path()).read_text()

    page.goto(f"{run}/tasks/publish/details")
    link = page.locator("a[href^='/avf/runs/']").get_attribute("href")
    assert f"<title>payments {day(4)}" in site.api.get(site.url + link).text
    page.close()

    ended = site.api.get(
        run.replace("/dags", "/api/v2/dags").replace("/runs/", "/dagRuns/") + "/wait?interval=1"
    )
    assert json.loads(ended.text.splitlines()[-1])["state"] == "success"
    (post,) = site.slack.posts
    assert f"{site.url}/avf/reports/payments/{day(4)}/index.html" in str(post["blocks"])
