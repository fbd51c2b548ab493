"""`avf.storage` against S3 as it really behaves."""

import datetime as dt
import gzip
import hashlib
import io
import os
import signal
import socket
import subprocess
import sys
import time

import boto3
import botocore.session
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from botocore.credentials import RefreshableCredentials

from avf import storage
from avf.errors import StorageError
from avf.storage import s3, s3_access
from avf.storage.s3_access import Access
from avf_pipeline.cli.credentials import use_credentials
from avf_pipeline.settings import Dataset
from tests.emr.support import until


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr("botocore.retries.standard.ExponentialBackoff.delay_amount", lambda *_: 0)


def bucket_of(uri):
    return uri.split("/")[2]


def test_folder_markers_are_not_files_and_odd_keys_are(store):
    for key in ("avf/", "avf/day/", "avf/day_$folder$", "avf/day/a.csv", "avf/day//b.csv"):
        boto3.client("s3").put_object(Bucket=bucket_of(store), Key=key, Body=key.encode())
    listed = storage.list_files(store)
    assert [storage.read_bytes(file.uri) for file in listed] == [
        b"avf/day//b.csv",
        b"avf/day/a.csv",
    ]
    assert storage.stat(f"{store}/day/") is storage.stat(f"s3://{bucket_of(store)}") is None


@pytest.mark.parametrize("first", [storage.stat, storage.list_files, storage.read_bytes])
def test_a_bucket_in_another_region_is_found(store, emr, first):
    emr.s3.regions[bucket_of(store)] = "ap-south-1"
    assert not first(f"{store}/a")
    storage.write_bytes(f"{store}/a", b"x")
    assert storage.read_bytes(f"{store}/a") == b"x"
    settings = s3.client_settings(store)
    assert (settings.region, settings.endpoint) == ("ap-south-1", emr.endpoint)


def test_a_file_is_copied_between_two_accounts_without_touching_the_disk(store, emr, monkeypatch):
    source, content = f"s3://{bucket_of(store)}-theirs", os.urandom(11 << 20)
    boto3.client("s3").create_bucket(Bucket=bucket_of(source))
    emr.s3.denies = lambda key, request: key != ("THEM" if "-theirs" in request.path else "US")
    for name in ("THEM", "US"):
        monkeypatch.setenv(f"AIRFLOW_CONN_{name}", f"aws://{name}:secret@")
    connections = {"aws_conn_id": "us", "source_aws_conn_id": "them"}
    use_credentials(Dataset(name="a", source=source, store=store, **connections))
    storage.write_bytes(f"{source}/a", content)
    monkeypatch.setattr(s3, "PART_BYTES", 5 << 20)
    monkeypatch.setattr(s3, "tempfile", None)
    digest = hashlib.sha256()
    assert storage.copy(f"{source}/a", f"{store}/a", digest.update) == len(content)
    assert storage.stat(f"{store}/a").version.endswith('-3"')
    assert storage.read_bytes(f"{store}/a") == content
    assert digest.digest() == hashlib.sha256(content).digest()
    with pytest.raises(StorageError, match="AccessDenied"):
        storage.list_files(f"{store}-not-the-store")


def test_temporary_keys_are_renewed_before_they_expire(store, emr):
    def issue(seconds):
        name = f"KEY{len(emr.s3.expiries)}"
        emr.s3.expiries[name] = end = time.time() + seconds
        expiry = dt.datetime.fromtimestamp(end, dt.UTC).isoformat()
        return {"access_key": name, "secret_key": "s", "token": "t", "expiry_time": expiry}

    session = botocore.session.get_session()
    keys = RefreshableCredentials.create_from_metadata(issue(16 * 60), lambda: issue(7200), "role")
    session._credentials = keys
    storage.connect(store, Access(boto3.Session(botocore_session=session)))
    storage.write_bytes(f"{store}/a", b"0123")
    with storage.open_input(f"{store}/a") as file:
        assert file.read(2) == b"01"
        emr.s3.expiries["KEY0"] = 0
        keys._time_fetcher = lambda: dt.datetime.now(dt.UTC) + dt.timedelta(minutes=17)
        assert file.read(2) == b"23"


def test_a_download_that_is_cut_short_is_resumed(store, emr, caplog):
    storage.write_bytes(uri := f"{store}/a", content := os.urandom(3 << 20))
    emr.s3.cuts = 2
    assert storage.read_bytes(uri) == content
    assert f"{uri}: the download was cut short; trying again" in caplog.text


def test_a_file_that_is_replaced_while_it_is_read_is_never_mixed(store):
    storage.write_bytes(uri := f"{store}/a", b"old old")
    with storage.open_input(uri) as file:
        file.read(3)
        storage.write_bytes(uri, b"new new")
        with pytest.raises(StorageError, match="it changed while it was being read"):
            file.read(3)


def parquet():
    pq.write_table(pa.table({"a": range(40_000), "b": range(40_000)}), file := io.BytesIO())
    return file.getvalue()


def text():
    return b"a\n" + b"1\n" * 1000


READERS = {
    "table": (parquet, lambda file: pq.ParquetFile(file).read()),
    "buffered": (parquet, lambda file: pq.ParquetFile(file, pre_buffer=True).read()),
    "batches": (
        parquet,
        lambda file: list(pq.ParquetFile(file, buffer_size=4096, pre_buffer=False).iter_batches()),
    ),
    "group": (parquet, lambda file: pq.ParquetFile(file, pre_buffer=False).read_row_group(0)),
    "csv": (text, pyarrow.csv.read_csv),
    "gzip": (lambda: gzip.compress(text()), lambda f: pa.CompressedInputStream(f, "gzip").read()),
}


@pytest.mark.parametrize("reader", READERS)
def test_an_outage_comes_through_arrow_as_a_storage_error(store, emr, reader):
    make, read = READERS[reader]
    storage.write_bytes(uri := f"{store}/a", content := make())
    # A Parquet file's footer can still be read.
    footer = f"-{len(content) - 1}" if make is parquet else "never"
    emr.s3.fails = lambda request: request.range and footer not in str(request.range)
    with pytest.raises(StorageError, match=f"^{uri}: SlowDown"), storage.open_input(uri) as file:
        read(file)


@pytest.mark.parametrize("look", [storage.stat, storage.list_files, storage.read_bytes])
def test_an_outage_is_not_taken_for_a_missing_file(store, emr, look):
    emr.s3.fails = lambda _: True
    with pytest.raises(StorageError, match=f"^{store}: (SlowDown|503)"):
        look(store)


def test_a_stalled_server_has_a_bounded_wait_that_is_reported(monkeypatch, caplog):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    monkeypatch.setattr(s3_access, "TIMEOUT_SECONDS", 0.1)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
    with subprocess.Popen(command, stderr=subprocess.PIPE) as server:
        try:
            until(lambda: b"Running on" in server.stderr.readline())
            server.send_signal(signal.SIGSTOP)
            for key in ("first", "second"):
                with pytest.raises(StorageError, match=f"{key}: the server does not answer"):
                    storage.read_bytes(f"s3://stalled/{key}")
        finally:
            server.kill()
    steps = [f"trying again ({n} of 5)" for n in (2, 3, 4, 5)] + [
        "leaving the server alone for 30 s"
    ]
    told = [line for line in caplog.messages if "s3://" in line]
    assert told == [f"s3://stalled/first: no answer in 0.1 s; {step}" for step in steps]
