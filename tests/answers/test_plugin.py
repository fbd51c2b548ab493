"""What the plugin serves, and to whom."""

import datetime as dt
import json
import re
from html import unescape
from pathlib import Path

import pytest

from avf_pipeline.store import Store
from avf_pipeline.store.answers import AnswerLog
from tests.answers.plugin import ORIGIN, address, answers_address
from tests.answers.support import without_channel
from tests.pipeline.support import Project, begin, complete, day, payments

pytestmark = pytest.mark.airflow
OWN = {"X-AVF-Request": "1", "Sec-Fetch-Site": "same-origin"}
INCIDENT = {"kind": "incident"}
TAB = "/avf/runs/avf_payments/manual__2024-03-05T00%3A00%3A00%2B00%3A00"
RUN_ID = "manual__2024-03-05T00:00:00+00:00"


def stored(project):
    return AnswerLog.read(Store(project.dataset.store), "payments").live()


def undo_address(url, answer):
    return url.replace("?", f"/{answer['id']}?")


def meta(page, name):
    return unescape(re.search(f'<meta name="{name}" content="(.*?)">', page.text)[1])


def test_an_editor_gives_and_undoes_each_kind_of_answer(site, project):
    project.put(4, without_channel(4, country="Atlantis"))
    outcome = project.run(4)
    ann, analysis = site.client("ann"), outcome.analysis
    url = meta(ann.get(address(outcome.files["report"])), "avf-answers")
    given = [
        {"kind": "accept", "target": analysis.verdict.alarms[0].id},
        {"kind": "bad", "row": analysis.ranked[0].row},
        INCIDENT,
        {"kind": "mute", "target": analysis.patterns[0].id, "until": str(day(9)), "reason": "Sale"},
    ]
    for answer in given:
        assert ann.post(url, json=answer, headers=OWN).status_code == 200
    shown = site.client("bo", "viewer").get(url).json()
    assert not shown["can_edit"]
    for answer, listed in zip(given, shown["answers"], strict=True):
        assert (answer | {"by": "ann", "used": False}).items() <= listed.items()
        left = ann.delete(undo_address(url, listed), headers=OWN).json()["answers"]
        assert listed not in left
    assert not stored(project)


def test_a_user_who_may_not_edit_the_dag_changes_nothing(site, project, monkeypatch):
    url = answers_address(project.outcome)
    (answer,) = site.client("ann").post(url, json=INCIDENT, headers=OWN).json()["answers"]
    allowed = site.manager.is_authorized_dag

    def only_another_dag(*, details, method, user, **rest):
        barred = user.username == "cy" and method != "GET" and details.id == "avf_payments"
        return not barred and allowed(details=details, method=method, user=user, **rest)

    monkeypatch.setattr(site.manager, "is_authorized_dag", only_another_dag)
    for client, code in [
        (site.client("bo", "viewer"), 403),
        (site.client("cy", "user"), 403),
        (site.client(), 401),
    ]:
        assert client.post(url, json={"kind": "bad", "row": 1}, headers=OWN).status_code == code
        assert client.delete(undo_address(url, answer), headers=OWN).status_code == code
    assert site.client().get(url).status_code == 401
    assert [answer.kind for answer in stored(project)] == ["incident"]


def test_a_request_from_another_site_changes_nothing(site, project):
    ann, url, own = site.client("ann"), answers_address(project.outcome), {"X-AVF-Request": "1"}
    reply = ann.post(url, json=INCIDENT, headers=own | {"Origin": ORIGIN})
    (answer,) = reply.json()["answers"]
    for headers in [
        {"Content-Type": "text/plain"},
        {"Content-Type": "application/json"},
        own | {"Sec-Fetch-Site": "cross-site", "Content-Type": "application/json"},
        own | {"Sec-Fetch-Site": "same-site", "Content-Type": "application/json"},
        own | {"Origin": f"{ORIGIN}:81", "Content-Type": "application/json"},
        own | {"Origin": "null", "Content-Type": "application/json"},
    ]:
        body = json.dumps({"kind": "bad", "row": 1})
        assert ann.post(url, content=body, headers=headers).status_code == 403, headers
        assert ann.delete(undo_address(url, answer), headers=headers).status_code == 403, headers
    assert [answer.kind for answer in stored(project)] == ["incident"]
    page = ann.get(address(project.outcome.files["report"]))
    assert page.headers["Content-Security-Policy"] == "frame-ancestors 'self'"


def test_a_wrong_answer_gets_one_sentence(site, project):
    ann, url = site.client("ann"), answers_address(project.outcome)
    pattern = project.outcome.analysis.patterns[0].id
    for answer, message in [
        ({"kind": "mute", "target": pattern}, "and a last day"),
        ({"kind": "mute", "target": pattern, "until": "2024-02-30"}, "until: "),
        ({"kind": "accept", "target": "other"}, "has no alarm 'other'"),
        ({"kind": "bad", "row": 5000}, "has no row 5000"),
        ({"kind": "bad"}, "needs a row"),
        (INCIDENT | {"reason": "x" * 501}, "at most 500"),
    ]:
        reply = ann.post(url, json=answer, headers=OWN)
        assert (reply.status_code, message in reply.json()["detail"]) == (400, True), reply.text
    assert not stored(project)


def test_a_marked_row_is_found_in_each_edition(site, project):
    ann, first = site.client("ann"), project.outcome
    project.put(4, payments(44, rows=7), "0-late.csv")
    second = project.run(4)
    row = first.analysis.ranked[0].row
    ann.post(answers_address(first), json={"kind": "bad", "row": row}, headers=OWN)
    rows = [ann.get(answers_address(one)).json()["answers"][0]["row"] for one in (first, second)]
    assert rows == [row, row + 7]


def test_a_folder_s_address_leads_to_its_page(site, project):
    ann, report = site.client("ann"), address(project.outcome.files["report"])
    for typed, page in {
        "/avf/reports": "/avf/reports/index.html",
        "/avf/reports/payments": "/avf/reports/payments/index.html",
        "/avf/reports/payments/": "/avf/reports/payments/index.html",
        f"/avf/reports/payments/{day(4)}": f"/avf/reports/payments/{day(4)}/index.html",
        f"/avf/reports/payments/{day(4)}/": f"/avf/reports/payments/{day(4)}/index.html",
        f"/avf/reports/payments/{day(4)}/gone/report.html": f"/{day(4)}/index.html?cleaned",
        report.removesuffix("report.html"): report,
    }.items():
        reply = ann.get(typed)
        assert (reply.status_code, str(reply.url).endswith(page)) == (200, True), typed
    for typed in (f"payments/{day(20)}", "no such name", "other/"):
        assert ann.get(f"/avf/reports/{typed}").status_code == 404


def test_reports_on_s3_are_served_and_answered(site, project, bucket):
    remote = Project(project.folder / "elsewhere", bucket, name="remote").fill(1, 1)
    outcome, ann = remote.run(1), site.client("ann")
    remote.file.rename(project.file.with_name("remote.yaml"))
    assert f"<title>remote {day(1)}" in ann.get(address(outcome.files["report"])).text
    assert ann.get(f"/avf/reports/remote/{day(1)}").status_code == 200
    assert "avf_rank" in ann.get(address(outcome.files["outliers"])).text
    assert f"remote/{day(1)}/index.html" in ann.get("/avf/").text
    reply = ann.post(answers_address(outcome), json={"kind": "fine", "row": 3}, headers=OWN)
    assert reply.status_code == 200
    assert AnswerLog.read(Store(remote.dataset.store), "remote").live()[0].cells["id"] == "p1-3"


def test_the_morning_view_puts_trouble_first_and_single_files_last(site, project):
    def publish(name, number, **keys):
        other = Project(project.folder / name, name=name, store=".avf/store", **keys)
        other.set(store=str(project.folder / ".avf/store"))
        other.fill(number, number).run(number)
        return other.file.rename(project.file.with_name(f"{name}.yaml"))

    project.run(5)
    yesterday = (dt.datetime.now(dt.UTC).date() - day(1)).days
    publish("a-current", yesterday)
    publish("b-late", 1)
    publish("file-upload-1", 1).unlink()
    project.file.with_name("c-never.yaml").write_text("source: '{date}.csv'")
    project.file.with_name("d-broken.yaml").write_text("sorce: '{date}.csv'")
    page = site.client("bo", "viewer").get("/avf/").text.partition("<body>")[2]
    assert "sorce is not a setting" in page
    order = ["payments/", "b-late", "c-never", "a-current", "file-upload-1"]
    assert sorted(order, key=page.index) == order


def test_the_morning_view_tells_when_every_alarm_of_a_day_is_answered(site, project):
    project.put(4, without_channel(4))
    outcome, ann = project.run(4), site.client("ann")
    url, (alarm,) = answers_address(outcome), outcome.analysis.verdict.alarms
    ann.post(url, json={"kind": "fine", "row": 1}, headers=OWN)
    assert "answered by" not in ann.get("/avf/").text
    ann.post(url, json={"kind": "accept", "target": alarm.id}, headers=OWN)
    assert "answered by ann" in ann.get("/avf/").text


class TestReportTab:
    @staticmethod
    def ended(site, project, numbers, state, failed=None):
        run = begin(project.dataset, [day(number) for number in numbers])
        summary = complete(run)[-1].files["summary"]
        tasks = dict.fromkeys(["resolve", "ingest", "publish", "notify", "conclude"], "success")
        xcoms = {("resolve", "return_value"): run.uri, ("publish", "return_value"): summary}
        if failed:
            tasks[failed], xcoms[failed, "cause"] = "failed", "Slack said <no>"
        site.record(RUN_ID, state, tasks, xcoms)
        return run, tasks, xcoms

    def test_a_range_whose_first_day_fails_opens_on_that_day(self, site, project):
        run, *_ = self.ended(site, project, [0, 1, 2], "failed", "conclude")
        page = site.client("ann").get(TAB).text
        assert f"<title>payments {day(0)}: No data" in page
        assert re.search(f"3 days.*No data: {day(0)}", page)
        Path(run.uri).unlink()
        assert "This run failed" in (reply := site.client("ann").get(TAB)).text
        site.record("another", "success", {}, {})
        assert site.client("ann").get(reply.url).status_code == 200

    def test_a_good_day_of_a_failed_run_says_why_it_failed(self, site, project):
        self.ended(site, project, [4], "failed", "notify")
        assert "This run failed: Slack said &lt;no&gt;" in site.client("ann").get(TAB).text

    def test_a_run_that_never_began_gives_its_cause(self, site):
        cause = {("resolve", "cause"): "to: 2024-03-01 is before the first day"}
        site.record(RUN_ID, "failed", {"resolve": "failed", "publish": "skipped"}, cause)
        assert "is before the first day" in site.client("ann").get(TAB).text

    def test_an_open_tab_follows_a_run_that_is_cleared(self, site, project):
        ann = site.client("ann")
        _, tasks, xcoms = self.ended(site, project, [5], "failed", "conclude")
        page = ann.get(TAB)
        assert f"{day(5)}: No data" in page.text
        assert ann.get(meta(page, "avf-watch")).status_code == 204

        site.record(RUN_ID, "queued", dict.fromkeys(tasks), xcoms)
        page = ann.get(ann.get(meta(page, "avf-watch")).json()["href"])
        assert "on its way" in page.text

        self.ended(site, project.fill(5, 5), [5], "success")
        page = ann.get(ann.get(meta(page, "avf-watch")).json()["href"])
        assert re.search(f"<title>payments {day(5)}: (OK|Learning)", page.text)
        assert 'id="banner-run"' not in page.text
