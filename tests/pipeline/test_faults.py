"""Kills, full disks, a failing S3 server, moving sources and runs that race."""

import errno
import http.server
import io
import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pytest
import requests

from avf import storage
from avf.errors import StorageError
from avf.table.engine import Threads
from avf_pipeline.cluster import job
from avf_pipeline.stages.evaluate import evaluate
from avf_pipeline.stages.ingest import ingest
from avf_pipeline.stages.plan import plan
from avf_pipeline.stages.publish import publish
from avf_pipeline.store import Store
from avf_pipeline.store.cache import StageCache
from avf_pipeline.store.run import Run
from tests.pipeline.support import Project, begin, complete, day, finish, payments, ranked


def published(project, number=3):
    """The day's outcome, once all that it names is known to be there."""
    outcome = Store(project.dataset.store).outcome("payments", day(number))
    assert all(storage.stat(uri) for uri in outcome.files.values())
    return outcome


def test_each_stage_survives_a_kill_in_the_middle_of_every_write(tmp_path):
    project, clean = Project(tmp_path / "killed"), Project(tmp_path / "clean")
    for each in (project, clean):
        each.set(baseline={"days": 1})
        each.fill(2, 3)
    project.run(3)
    for each in (project, clean):
        each.put(3, payments(33, rows=300))
    killer = [sys.executable, "-m", "tests.pipeline.killer", str(project.file)]
    ended = subprocess.run(killer, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    kills = dict(line.split() for line in ended.stdout.splitlines())
    assert list(kills) == ["ingest", "validate", "plan", "score", "evaluate", "publish"]
    assert all(int(count) >= 2 for count in kills.values())
    assert ranked(published(project)) == ranked(clean.run(3))


@pytest.mark.parametrize("full_at", ["raw-", "ingest-", "validate-", "score-", "evaluate-"])
def test_a_full_disk_fails_the_day_and_a_rerun_mends_it(project, monkeypatch, full_at):
    good = project.fill(3, 3).run(3)
    project.put(3, payments(33, rows=300))
    with monkeypatch.context() as patch:
        fill_disk(patch, full_at)
        run = begin(project.dataset, [day(3)])
        complete(run)
    outcome = published(project)
    assert outcome.status == "failed"
    assert "No space left on device" in outcome.headline
    assert outcome.files["last_good_report"] == good.files["report"]
    assert project.run(3).rows.scored == 300


def test_a_disk_that_fills_while_publishing_leaves_the_old_report_marked_stale(
    project, monkeypatch
):
    good = project.fill(3, 3).run(3)
    project.put(3, payments(33, rows=300))
    fill_disk(monkeypatch, "report.html")
    (outcome,) = complete(begin(project.dataset, [day(3)]))
    assert (outcome.status, outcome.files) == ("failed", {})
    assert published(project) == good
    assert Store(project.dataset.store).day("payments", day(3)).stale


def fill_disk(monkeypatch, marker):
    replace = Path.replace

    def failing(path, target):
        if marker in str(target).partition("/store/")[2]:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", failing)


@pytest.fixture
def flaky_s3(aws_endpoint, bucket, monkeypatch):
    """A proxy before the S3 server. It answers with the errors listed for "METHOD pattern"."""
    errors = {}
    monkeypatch.setattr("botocore.retries.standard.ExponentialBackoff.delay_amount", lambda *_: 0)

    class Proxy(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def relay(self):
            self.close_connection = True
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = f"{self.command} {unquote(self.path)}"
            if codes := next((errors[key] for key in errors if re.match(key, request)), []):
                return self.send_error(codes.pop())
            url = aws_endpoint + self.path
            reply = requests.request(self.command, url, data=body, headers=dict(self.headers))
            self.send_response_only(reply.status_code)
            for header in reply.headers.items():
                self.send_header(*header)
            self.end_headers()
            return self.wfile.write(reply.content)

        do_GET = do_PUT = do_HEAD = do_POST = do_DELETE = relay

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        yield errors
        server.shutdown()


def test_s3_errors_are_ridden_out_or_fail_clearly(tmp_path, bucket, flaky_s3):
    project = Project(tmp_path, bucket).fill(3, 3)
    flaky_s3["PUT .*outliers.csv"] = [500, 503]
    good = project.run(3)
    assert good.rows.scored == 200
    assert not flaky_s3["PUT .*outliers.csv"]

    project.put(3, payments(33, rows=300))
    flaky_s3["PUT .*outliers.csv"] = [403, 403]
    outcome = project.run(3)
    assert outcome.status == "failed"
    assert "outliers.csv" in outcome.headline
    assert storage.stat(outcome.files["last_good_report"])
    assert project.run(3).rows.scored == 300


@pytest.mark.parametrize(
    ("name", "request_"),
    [
        ("a.csv", "GET .*prefix=in/"),
        ("a.csv", "GET .*/in/.*a.csv"),
        ("a.csv", "GET .*/raw-.*a.csv"),
        ("a.parquet", "GET .*/raw-.*a.parquet"),
        ("a.csv", r"GET .*/ingest-.*\.parquet"),
        ("a.csv", "GET .*/ingest-.*converted.json"),
        ("a.csv", "GET .*prefix=store/data/"),
    ],
)
def test_an_outage_on_a_read_or_a_listing_is_retried_and_never_blames_the_data(
    tmp_path, bucket, flaky_s3, name, request_
):
    project = Project(tmp_path, bucket, source=f"{bucket}/in/{{date}}", baseline={"days": 0})
    rows = pd.read_csv(io.StringIO(payments(3)))
    project.put(3, rows.to_parquet() if name == "a.parquet" else payments(3), name)
    flaky_s3[request_] = [503] * 10_000
    assert project.run(3).status == "failed"
    records = Store(project.dataset.store).manifest("payments", day(3)).records.values()
    assert all(record.done for record in records)

    # The client does not retry this one, so the task must.
    flaky_s3[request_] = [403]
    assert project.run(3).rows.scored == 200
    assert not flaky_s3[request_]


def test_a_source_that_changes_while_it_is_read_is_read_again(anywhere, monkeypatch):
    anywhere.fill(3, 3)
    copy = storage.copy

    def copy_then_change(*arguments):
        size = copy(*arguments)
        monkeypatch.setattr(storage, "copy", copy)
        anywhere.put(3, payments(33, rows=300))
        return size

    monkeypatch.setattr(storage, "copy", copy_then_change)
    with pytest.raises(StorageError, match=r"a\.csv: it changed while"):
        ingest(Run.start(anywhere.dataset, [day(3)], "id"), Threads())
    assert anywhere.run(3).rows.received == 300


def test_a_download_cut_short_is_never_scored(project):
    body, cut = payments(1).encode(), [True]

    class Source(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(200)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if cut else body)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Source) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        project.set(source=f"http://127.0.0.1:{server.server_port}/a.csv?signature=hunter2")
        failed = project.run(1)
        cut.clear()
        mended = project.run(1)
        server.shutdown()
    assert failed.status == "failed"
    assert "cut short" in failed.headline
    assert mended.rows.scored == 200
    for file in storage.list_files(project.dataset.store):
        assert b"hunter2" not in storage.read_bytes(file.uri)


def test_a_slow_run_cannot_replace_one_that_saw_newer_data(anywhere):
    slow = begin(anywhere.fill(3, 3).dataset, [day(3)])
    anywhere.put(3, payments(33, rows=300))
    newer = anywhere.run(3)
    assert complete(slow) == [newer]
    assert published(anywhere) == newer
    assert not slow.store.day("payments", day(3)).stale


def test_two_runs_of_one_day_at_once_agree(project):
    project.fill(1, 3)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(project.run, [3, 3])
    assert first.rows.scored == 200
    assert ranked(first) == ranked(second) == ranked(published(project))


def test_the_job_of_a_cleared_run_cannot_disturb_its_successor(project):
    old = begin(project.fill(3, 3).dataset, [day(3)])
    spec = plan(old)
    fresh = Run.start(project.dataset, [day(3)], old.id)
    job.main(spec, Threads())
    assert Run.read(fresh.uri).faults == {}


def test_any_stage_can_run_again_alone(project):
    run = begin(project.fill(1, 3).dataset, [day(3)])
    spec = plan(run)
    job.main(spec, Threads())
    (first,) = finish(spec)
    for again in (lambda _: job.main(spec, Threads()), plan, evaluate, publish):
        again(Run.resume(run.uri))
        assert StageCache(Run.read(run.uri)).stop(day(3)) is None
        assert published(project) == first


@pytest.mark.spark
def test_a_large_partition_gives_the_same_result_on_spark(tmp_path, spark, monkeypatch):
    from avf.spark.engine import Spark

    small, large = Project(tmp_path / "small"), Project(tmp_path / "large", worker_limit_mb=0.001)
    for project in (small, large):
        project.fill(1, 3).put(3, payments(3, rows=100, id="p3-0"), "b.csv")
    run = begin(large.dataset, [day(3)])
    assert (run.ingested, len(run.deferred)) == ({day(0): run.ingested[day(0)]}, 3)
    monkeypatch.setattr("avf_pipeline.stages.score.SMALL_DAY_CELLS", 1000)
    job.main(spec := plan(run), Spark(spark))
    (found,), expected = finish(spec), small.run(3)
    assert not found.checks[-1].passed
    assert (ranked(found), found.checks) == (ranked(expected), expected.checks)
