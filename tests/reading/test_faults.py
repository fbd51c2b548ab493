"""Limits, failing disks and servers, and engines other than threads."""

import errno
import gzip
import http.server
import io
import json
import os
import resource
import subprocess
import sys
import threading
import zipfile
from itertools import count

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from avf import storage
from avf.errors import DataError, StorageError
from avf.options import Options
from avf.storage.s3 import S3
from avf.table.engine import Threads
from avf.table.rows import Part, Rows
from avf_pipeline.settings.read import ReadSettings
from avf_pipeline.sources.files import piece, source
from avf_pipeline.sources.files.convert import SourceFile, convert
from avf_pipeline.sources.files.limits import MAX_COLUMNS, MAX_ROW_BYTES, MB
from avf_pipeline.stages.validate.builtin import run_builtin_checks

TEXT = b"n,note\n" + b"".join(b"%d,note %d\n" % (n, n % 7) for n in range(1000))


def converted(uri, out, engine=None):
    return convert([SourceFile(str(uri), "day.csv")], str(out), ReadSettings(), engine or Threads())


def far_cell():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(file := io.BytesIO())
    return file.getvalue()


def deep_parquet():
    value = 1
    for _ in range(40):
        value = {"a": value}
    pq.write_table(pa.table({"a": [value]}), file := io.BytesIO())
    return file.getvalue()


def heavy_parquet():
    cells = pa.DictionaryArray.from_arrays([0] * 5_000, ["x" * 500_000])
    pq.write_table(
        pa.table({"a": cells, "b": range(5_000)}),
        file := io.BytesIO(),
        store_schema=False,
        write_statistics=False,
    )
    return file.getvalue()


PAST_A_LIMIT = {
    "wide.csv": (lambda: b"a," * 4_000_000 + b"\n1\n", "more columns than the limit"),
    "keys.jsonl": (
        lambda: b"".join(b'{"k%d":1}\n' % n for n in range(2 * MAX_COLUMNS)),
        "more columns than the limit",
    ),
    "line.csv": (lambda: b"a\n" + b"x" * (MAX_ROW_BYTES + 3 * MB), "longer than the limit"),
    "cell.csv": (lambda: b"a\n" + b"x" * (MAX_ROW_BYTES + 9) + b"\nb\n", "longer than the limit"),
    "zeros.gz": (lambda: gzip.compress(bytes(8 * MB)) * 1000, "longer than the limit"),
    "bomb.gz": (
        lambda: gzip.compress(b"a\n") + gzip.compress((b"x" * 999 + b"\n") * 8000) * 1000,
        "times its size",
    ),
    "deep.jsonl": (lambda: b'{"a":' * 100_000 + b"1" + b"}" * 100_000, "nested deeper"),
    "deep.parquet": (deep_parquet, "nested deeper"),
    "far.xlsx": (far_cell, "reaches cell XFD1048576"),
}

UNDER_A_CAP = """
import json, sys
from avf.table.engine import Threads
from avf.errors import DataError
from avf_pipeline.sources.files.convert import SourceFile, convert
from avf_pipeline.settings.read import ReadSettings

def outcome(path):
    try:
        return convert([SourceFile(path, path)], path + ".out", ReadSettings(), Threads(2)).received
    except DataError as error:
        return str(error)

print(json.dumps({path: outcome(path) for path in sys.argv[1:]}))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_input_past_a_limit_is_refused_within_two_gigabytes(tmp_path):
    for name, (content, _) in PAST_A_LIMIT.items():
        (tmp_path / name).write_bytes(content())
    (tmp_path / "heavy.parquet").write_bytes(heavy_parquet())
    printed = subprocess.check_output(
        [sys.executable, "-c", UNDER_A_CAP, *PAST_A_LIMIT, "heavy.parquet"],
        cwd=tmp_path,
        timeout=300,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30)),
    )
    outcomes = json.loads(printed)
    assert outcomes.pop("heavy.parquet") == 5_000
    for name, message in outcomes.items():
        assert name in message
        assert PAST_A_LIMIT[name][1] in message


def test_two_thousand_columns_and_a_long_cell_are_read(read):
    rows = [[f"c{n}" for n in range(2000)], ["1.5"] * 1999 + ["x" * 3 * MB], ["2"] * 2000]
    result = read("".join(",".join(row) + "\n" for row in rows))
    assert (result.done.received, len(result.types), result.types["c0"]) == (2, 2000, "double")


def test_many_small_files_become_few_parts(read):
    result = read({f"{n:03}.csv": f"n,kind\n{n},a\n" for n in range(300)})
    assert (len(result.done.parts), result.columns["n"]) == (1, list(range(300)))


@pytest.mark.parametrize("added", [b"1000,late\n", b"\xff"])
def test_a_file_that_changes_while_it_is_read_fails(tmp_path, monkeypatch, added):
    (path := tmp_path / "day.csv").write_bytes(TEXT)
    open_source = piece.open_source

    def append_then_open(*arguments):
        path.write_bytes(TEXT + added)
        return open_source(*arguments)

    monkeypatch.setattr(piece, "open_source", append_then_open)
    with pytest.raises(StorageError, match=r"day\.csv: it changed while it was being read"):
        converted(path, tmp_path / "out")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs Linux's always-full device")
def test_a_full_disk_fails_clearly_and_leaves_no_part(tmp_path, monkeypatch):
    (path := tmp_path / "day.csv").write_bytes(TEXT)
    write_table = pq.write_table
    monkeypatch.setattr(pq, "write_table", lambda table, _, **__: write_table(table, full))
    with pa.OSFile("/dev/full", "wb") as full, pytest.raises(StorageError) as caught:
        converted(path, tmp_path / "out")
    assert os.strerror(errno.ENOSPC) in str(caught.value)
    assert not list((tmp_path / "out").iterdir())


@pytest.fixture
def web():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", len(TEXT))
            self.end_headers()
            self.wfile.write(TEXT[:506] if "cut" in self.path else TEXT)

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield f"http://127.0.0.1:{server.server_port}"
    server.shutdown()
    server.server_close()


def test_a_download_is_whole_or_fails(web, tmp_path):
    assert converted(f"{web}/day.csv", tmp_path).received == 1000
    with pytest.raises(StorageError, match=r"cut\.csv: the download was cut short"):
        converted(f"{web}/cut.csv", tmp_path)
    assert not list(tmp_path.glob("download*"))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_s3_to_s3(bucket, small_pieces, pack):
    storage.write_bytes(uri := f"{bucket}/day.csv", pack(TEXT + b"1,2,3\n"))
    done = converted(uri, f"{bucket}/out")
    assert done.rows().head(1000)["n"].to_pylist() == list(range(1000))
    assert [row.line for row in done.rejected_rows] == [1002]


def saved(name):
    table, file = pa.table({"n": range(1000), "note": ["a", "b"] * 500}), io.BytesIO()
    if name.endswith(".parquet"):
        pq.write_table(table, file, row_group_size=600)
    elif name.endswith(".zip"):
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("day.csv", TEXT)
    elif name.endswith(".xlsx"):
        book = openpyxl.Workbook()
        book.active.append(["n"])
        book.active.append([1])
        book.save(file)
    else:
        file.write(gzip.compress(TEXT) if name.endswith(".gz") else TEXT)
    return file.getvalue()


def fail_each_read(monkeypatch, work):
    """Run `work` with an outage from its first read of S3 on, then from its second, and so on."""
    read_range = S3.read_range
    for good in count():
        calls = count()

        def flaky(*arguments, calls=calls, good=good):
            if next(calls) >= good:
                raise OSError("503 Slow Down")
            return read_range(*arguments)

        monkeypatch.setattr(S3, "read_range", flaky)
        try:
            work()
        except StorageError as error:
            assert "503 Slow Down" in str(error)
        else:
            assert next(calls) == good > 1
            return


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.zip", "a.parquet", "a.xlsx"])
def test_an_outage_at_any_read_is_not_taken_for_corruption(bucket, tmp_path, monkeypatch, name):
    storage.write_bytes(uri := f"{bucket}/{name}", content := saved(name))
    monkeypatch.setattr(source, "BLOCK_BYTES", len(content) // 2)
    fail_each_read(monkeypatch, lambda: converted(uri, tmp_path))


def test_an_outage_while_typed_rows_are_read_or_checked_can_be_retried(bucket, monkeypatch):
    storage.write_bytes(uri := f"{bucket}/a.parquet", saved(uri))

    def check():
        rows = Rows.from_parquet([Part(uri)], Threads(1))
        rows.head(5)
        run_builtin_checks(rows, Options(id=("note",)))

    fail_each_read(monkeypatch, check)


def test_a_failing_disk_can_be_retried_and_a_corrupt_part_cannot(tmp_path, monkeypatch):
    (path := tmp_path / "a.parquet").write_bytes(content := saved(path.name))
    [chunk] = Rows.from_parquet([Part(str(path))]).chunks
    path.write_bytes(content[:4] + bytes(200) + content[204:])
    with pytest.raises(DataError, match="not a readable Parquet file"):
        chunk.read("n")

    class Failing(io.BytesIO):
        def read(self, *_):
            raise OSError(errno.EIO, os.strerror(errno.EIO))

    monkeypatch.setattr(storage, "open_input", lambda _: pa.PythonFile(Failing(content), "r"))
    with pytest.raises(StorageError, match=os.strerror(errno.EIO)):
        Rows.from_parquet([Part(str(path))])


def test_a_pass_opens_each_file_once_however_many_columns_it_has(tmp_path, monkeypatch):
    names, uris = [f"c{n}" for n in range(50)], [str(tmp_path / name) for name in "abc"]
    for uri in uris:
        pq.write_table(pa.table({name: [1] for name in names}), uri)
    rows, opened = Rows.from_parquet(list(map(Part, uris))), []
    monkeypatch.setattr(storage, "open_input", lambda uri: opened.append(uri) or pa.OSFile(uri))
    rows.fold(lambda chunk: list(map(chunk.column, names)), list)
    assert opened == uris


@pytest.mark.spark
def test_spark_gives_what_threads_give(spark, read, small_pieces):
    from avf.spark.engine import Spark

    text = TEXT + b"1,2,3\n007,padded\n"
    on_spark, on_threads = read(text, engine=Spark(spark)), read(text)
    assert len(on_spark.done.parts) > 2
    assert on_spark.columns == on_threads.columns
    assert on_spark.row_numbers == on_threads.row_numbers
    assert on_spark.done.rejected_rows == on_threads.done.rejected_rows
