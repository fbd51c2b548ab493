import email
import email.policy
import json
import socket
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import boto3
import pytest
from aiosmtpd.controller import Controller

from avf.errors import SettingError
from avf.results import Alarm
from avf_pipeline.airflow.notify.ledger import BACKFILL_GAP_SECONDS, Ledger
from avf_pipeline.settings import parse_dataset
from tests.report.outcomes import bare, scored
from tests.report.webhook import webhook

pytestmark = pytest.mark.airflow
LINK = "https://airflow.example/ops/avf/reports/flights/2013-02-08/index.html"


def connect(monkeypatch, name, **fields):
    monkeypatch.setenv(f"AIRFLOW_CONN_{name.upper()}", json.dumps(fields))


@pytest.fixture
def slack(monkeypatch):
    with webhook() as server:
        connect(monkeypatch, "alerts", **server.connection)
        yield server


@pytest.fixture
def inbox(monkeypatch):
    mails = []

    class Handler:
        async def handle_DATA(self, _server, _session, envelope):
            mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
            mails.append(SimpleNamespace(to=envelope.rcpt_tos, mail=mail))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = Controller(Handler(), "127.0.0.1", port, ready_timeout=30)
    server.start()
    extra = {"disable_ssl": True, "disable_tls": True, "from_email": "avf@example.com"}
    connect(monkeypatch, "smtp_default", conn_type="smtp", host="127.0.0.1", port=port, extra=extra)
    yield mails
    server.stop()


@pytest.fixture
def topic(aws_endpoint, monkeypatch):
    """A topic outside the default region, with a queue that hears it."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", aws_endpoint)
    aws, name = boto3.Session(region_name="eu-west-1"), uuid.uuid4().hex
    topic = aws.resource("sns").create_topic(Name=name)
    queue = aws.resource("sqs").create_queue(QueueName=name)
    topic.subscribe(Protocol="sqs", Endpoint=queue.attributes["QueueArn"])

    def heard():
        return [json.loads(one.body) for one in queue.receive_messages(MaxNumberOfMessages=10)]

    return SimpleNamespace(arn=topic.arn, heard=heard)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path / "airflow"))
    monkeypatch.setenv("AIRFLOW__API__BASE_URL", "https://airflow.example/ops/")
    from avf_pipeline.airflow.notify import notify

    def notified(outcomes, run_id="first", kind="scheduled", store=None, **settings):
        keys = {"name": "flights", "source": "{date}.csv", "store": store, "notify": settings}
        context = {"dag_run": SimpleNamespace(run_id=run_id, run_type=kind)}
        notify(parse_dataset(keys, tmp_path), outcomes, context)

    return notified


def test_each_channel_gets_the_summary_and_the_link_once(run, slack, inbox, topic):
    channels = {"slack": "alerts", "email": ["a@example.com", "b@example.com"], "sns": topic.arn}
    for run_id in ("first", "first", "rerun"):
        run([scored()], run_id, **channels)
    (post,), (sent,), (heard,) = slack.posts, inbox, topic.heard()
    subjects = {post["text"], sent.mail["Subject"], heard["Subject"]}
    assert subjects == {"flights 2013-02-08: Needs review"}
    assert sent.to == channels["email"]
    for body in (str(post["blocks"]), sent.mail.get_body().get_content(), heard["Message"]):
        assert "1 new pattern, 472 rows; usually 20 to 60" in body
        assert "472 rows: c1 is rare (new)" in body
        assert LINK in body


def test_a_quiet_day_is_silent_and_each_kind_of_fault_is_news(run, slack):
    for status in ("ok", "learning", "closed", "no_data", "invalid", "failed", "failed", "review"):
        run([bare(status)], slack="alerts")
    run([bare("no_data", date="2013-02-09")], slack="alerts", when="review")
    said = [post["text"].partition(": ")[2] for post in slack.posts]
    assert said == ["No data", "Invalid", "Failed", "Needs review"]


def alarmed(day, **since):
    """A day of February with an alarm for each keyword, which gives the day it began."""
    outcome = scored(date=f"2013-02-{day:02}")
    outcome.analysis.verdict.alarms = [
        Alarm(id, "missing", f"{id} on {day}", since=f"2013-02-{first:02}")
        for id, first in since.items()
    ]
    return outcome


def headlines(slack):
    return [post["blocks"][1]["text"]["text"].splitlines()[0] for post in slack.posts]


@pytest.mark.parametrize(
    ("days", "announced"),
    [
        ([(8, 8), (9, 8), (10, 8), (8, 8)], [8]),
        ([(10, 8), (8, 8), (9, 8), (11, 8)], [10]),  # Its first days were run late.
        ([(8, 8), (9, 8), (11, 11), (12, 11)], [8, 11]),  # It was mended, and came back.
        ([(8, 8), (9, 8), (10, 9), (11, 10)], [8]),  # Its start has left the baseline.
    ],
)
def test_an_incident_that_stays_open_is_announced_once(run, slack, days, announced):
    for number, (day, since) in enumerate(days):
        run([alarmed(day, gap=since)], f"run {number}", slack="alerts")
    assert headlines(slack) == [f"gap on {day}" for day in announced]


def test_a_new_alarm_leads_the_message_beside_an_open_or_a_muted_one(run, slack):
    run([alarmed(8, gap=8), alarmed(9, gap=8)], "range", slack="alerts")
    muted = alarmed(10, gap=8, known=10)
    muted.analysis.verdict.alarms[1].muted = "Known"
    run([muted], "tenth", slack="alerts")
    run([alarmed(11, gap=8, drift=11)], "eleventh", slack="alerts")
    assert headlines(slack) == ["gap on 8", "drift on 11"]
    assert "Still open: 1 alarm announced before" in str(slack.posts[1])


def test_an_open_incident_that_nobody_was_told_of_is_announced(run, slack):
    slack.status = 404
    with pytest.raises(ExceptionGroup):
        run([alarmed(8, gap=8), alarmed(9, gap=8)], "eighth", slack="alerts")
    slack.status = 200
    run([alarmed(1, other=1)], "one", "backfill", slack="alerts")
    run([alarmed(9, gap=8)], "two", "backfill", slack="alerts")
    run([alarmed(10, gap=8)], "tenth", slack="alerts")
    assert headlines(slack) == ["other on 1", "gap on 10"]


def test_a_range_of_days_is_one_message_with_faults_first(run, slack):
    days = [bare("review", date=f"2013-01-{day:02}") for day in range(2, 31)]
    run([bare("failed", date="2013-01-01"), *days], slack="alerts")
    (post,) = slack.posts
    lines = post["blocks"][1]["text"]["text"].splitlines()
    assert post["text"] == "flights: 30 days need attention"
    assert [line[2:12] for line in lines[:2]] == ["2013-01-01", "2013-01-30"]
    assert lines[-1] == "And 22 more days."


@pytest.mark.parametrize("on_s3", [False, True])
def test_a_parallel_backfill_sends_one_message_of_a_kind(run, slack, request, on_s3):
    store = request.getfixturevalue("bucket") if on_s3 else None
    days = [bare("review" if day % 4 else "failed", date=f"2013-01-{day}") for day in range(10, 22)]

    def backfilled(day):
        run([day], day.date, "backfill", store, slack="alerts")

    # Moto does not make a conditional write atomic, as S3 does.
    with ThreadPoolExecutor(1 if on_s3 else 4) as pool:
        list(pool.map(backfilled, days))
    assert sorted(p["text"].partition(": ")[2] for p in slack.posts) == ["Failed", "Needs review"]
    run([scored()], "today", store=store, slack="alerts")
    assert len(slack.posts) == 3, "a backfill never silences the scheduled run"


def test_a_later_backfill_is_announced_again(run, slack, monkeypatch):
    run([bare("review", date="2013-01-01")], "one", "backfill", slack="alerts")
    later = time.time() + BACKFILL_GAP_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    run([bare("review", date="2013-01-02")], "two", "backfill", slack="alerts")
    assert len(slack.posts) == 2


def test_a_failed_channel_fails_the_task_and_alone_is_sent_on_retry(run, slack, inbox):
    channels = {"slack": "alerts", "email": "a@example.com"}
    slack.status = 404
    with pytest.raises(ExceptionGroup):
        run([scored()], **channels)
    assert (len(slack.posts), len(inbox)) == (0, 1)
    slack.status = 200
    run([scored()], "rerun", **channels)
    assert (len(slack.posts), len(inbox)) == (1, 1)


def test_a_failure_is_announced_even_if_the_store_is_what_failed(run, slack, tmp_path):
    (tmp_path / "no folder").touch()
    lost = bare("failed", run_url="https://airflow.example/ops/dags/avf_flights/runs/first")
    run([lost], store=str(tmp_path / "no folder"), slack="alerts")
    (post,) = slack.posts
    assert lost.run_url in str(post["blocks"])


def test_a_try_killed_before_it_sent_is_made_up_by_its_retry(tmp_path):
    ledger = Ledger(str(tmp_path / "sent.json"), "run", backfill=False)
    with pytest.raises(SystemExit), ledger.unsent([bare()]):
        raise SystemExit
    with ledger.unsent([bare()]) as due:
        assert [news.outcome for news in due] == [bare()]


def test_users_text_stays_text(run, slack, inbox, topic):
    text = " <!channel> <b>*x*</b> {{ 6 * 7 }} {% bad\r\nBcc: c@example.com"
    run([scored(text=text)], slack="alerts", email="a@example.com", sns=topic.arn)
    body = slack.posts[0]["blocks"][1]["text"]
    assert body["type"] == "plain_text"
    assert "&lt;!channel&gt; &lt;b&gt;*x*&lt;/b&gt; {{ 6 * 7 }}" in body["text"]
    assert (inbox[0].to, inbox[0].mail["Bcc"]) == (["a@example.com"], None)
    assert "&lt;b&gt;*x*&lt;/b&gt; {{ 6 * 7 }}" in inbox[0].mail.get_body().get_content()
    assert "{{ 6 * 7 }} {% bad\\r\\nBcc" in topic.heard()[0]["Message"]


def test_the_longest_message_is_within_the_services_limits(run, slack, topic):
    run([scored(text="<" * 9000, dataset="n" * 100)], slack="alerts", sns=topic.arn)
    header, body, _ = (block["text"]["text"] for block in slack.posts[0]["blocks"])
    assert len(header) <= 150
    assert len(body) <= 3000
    assert len(topic.heard()[0]["Subject"]) < 100


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"slack": "https://hooks.example/secret"}, "Airflow connection"),
        ({"email": "nobody"}, "e-mail address"),
        ({"email": "a@example.com\nBcc: b@example.com"}, "e-mail address"),
        ({"sns": "alerts"}, "ARN"),
        ({"when": ["ok"]}, "'review'"),
    ],
)
def test_a_wrong_setting_is_explained_without_being_repeated(settings, cause, tmp_path):
    with pytest.raises(SettingError, match=cause) as raised:
        parse_dataset({"name": "a", "source": "{date}.csv", "notify": settings}, tmp_path)
    assert "secret" not in str(raised.value)
