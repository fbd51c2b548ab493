import bz2
import gzip
import io
import json
import lzma
import uuid
import zipfile
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import ncompress
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from avf.errors import DataError
from avf.table.values import as_text
from avf_pipeline.settings.read import ReadSettings
from avf_pipeline.sources.files.records import read_json_records

BIG = 9007199254740993
TEXT = b"a,b\n" + b"".join(b"%d,x%d\n" % (n, n * n) for n in range(300))


def zipped(content, *names):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names or ("data.csv", "__MACOSX/._data.csv"):
            archive.writestr(name, content)
    return file.getvalue()


def parquet(table, **options):
    pq.write_table(table, file := io.BytesIO(), **options)
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def json_lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda content: pa.compress(content, "zstd", asbytes=True),
    "zip": zipped,
    "Z": ncompress.compress,
}


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_files_are_known_by_their_content(read, suffix):
    packed = PACKERS[suffix](TEXT)
    assert read({f"a.data.{suffix}": packed}).columns == read(TEXT).columns == read(packed).columns


def test_gzip_members_follow_one_another(read):
    assert read(gzip.compress(TEXT[:500]) + gzip.compress(TEXT[500:])).done.received == 300


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst", "zip", "parquet", "xlsx"])
@pytest.mark.parametrize("keep", [slice(-5), slice(200)])
def test_a_truncated_file_is_named(read, suffix, keep):
    whole = {
        **{name: pack(TEXT) for name, pack in PACKERS.items()},
        "parquet": parquet(pa.table({"a": range(99)})),
        "xlsx": workbook(a=[["a"], [1]]),
    }[suffix]
    with pytest.raises(DataError, match=rf"cut\.{suffix}: .*cut short"):
        read({"good.csv": TEXT, f"cut.{suffix}": whole[keep]}, in_place=True)


def test_an_archive_of_several_files_is_refused(read):
    with pytest.raises(DataError, match="holds 2 files"):
        read(zipped(TEXT, "a.csv", "b.csv"))


def test_the_format_is_known_without_a_suffix(read):
    table = pa.table({"a": [1], "b": [2]})
    contents = [parquet(table), gzip.compress(parquet(table)), '{"a":1,"b":2}']
    for content in [*contents, workbook(s=[["a", "b"], [1, 2]])]:
        assert read({"download": content}).columns == {"a": [1], "b": [2]}


def test_columns_are_matched_by_name(read):
    result = read({"a.csv": "city,n\nOslo,1\n", "b.csv": "N,City,x\n2,Rome,5\n"})
    assert result.columns == {"city": ["Oslo", "Rome"], "n": [1, 2], "x": [None, 5]}
    assert "a.csv has no column x" in result.notices
    assert [(file.first_row, file.rows) for file in result.done.inputs] == [(0, 1), (1, 1)]


def test_unrelated_tables_are_not_stacked(read):
    with pytest.raises(DataError, match=r"a\.csv and b\.csv have no column in common"):
        read({"a.csv": "a,b\n1,2\n", "b.csv": "c,d\n1,2\n"})


@pytest.mark.parametrize(
    "content", ["a,avf_score\n1,2\n", '{"avf_score":1}', parquet(pa.table({"avf_score": [1]}))]
)
def test_reserved_names_are_refused(read, content):
    with pytest.raises(DataError, match="rename the column 'avf_score'"):
        read({"file": content}, in_place=True)


def test_nested_json_becomes_dotted_columns(read):
    rows = [
        {"id": BIG, "src": {"ip": "a", "geo": {"lat": 1.5}}, "tags": ["x", 1], "zip": "00123"},
        {"id": None, "src": None, "tags": [], "zip": 123, "late": " yes "},
    ]
    expected = {
        "id": [BIG, None],
        "src.ip": ["a", None],
        "src.geo.lat": [1.5, None],
        "tags": ['["x", 1]', "[]"],
        "zip": ["00123", "123"],
        "late": [None, "yes"],
    }
    assert read({"a.jsonl": json_lines(*rows)}).columns == expected
    assert read({"a.json": json.dumps(rows, indent=2)}).columns == expected
    assert read({f"{n}.json": json.dumps(rows[n], indent=2) for n in (0, 1)}).columns == expected


def test_an_object_with_no_field_is_a_row_of_missing_values(read):
    assert read({"a.jsonl": "{}", "b.jsonl": '{"a":1}\n{}'}).columns == {"a": [None, 1, None]}


def test_rows_in_an_envelope_are_unwrapped(read):
    result = read({"trail.json": '{"Records": [{"a": 1}, {"a": 2}]}'})
    assert (result.columns, "'Records'" in result.notices) == ({"a": [1, 2]}, True)
    assert read({"order.json": '{"id": 1, "items": [{"a": 1}, {"a": 2}]}'}).done.received == 1


def test_json_keeps_integers_exact_beside_floats(read):
    assert read({"a.jsonl": json_lines({"a": 2.0}, {"a": BIG})}).columns == {"a": [2, BIG]}


@pytest.mark.parametrize("bad", ['{"a":', "[1]", "null", '{"a":1}{"a":2}', '{"a":' * 5000])
def test_bad_json_lines_are_set_aside(read, small_pieces, bad):
    lines = [json.dumps({"a": n, "t": "2026-01-31T10:00:00+01:00"}) for n in range(200)]
    lines[150] = bad
    result = read({"a.jsonl": "\n".join(lines)})
    assert [row.line for row in result.done.rejected_rows] == [151]
    assert result.columns["a"] == result.row_numbers
    assert set(result.columns["t"]) == {datetime(2026, 1, 31, 9, tzinfo=UTC)}


def test_messages_are_read_by_the_same_rules():
    messages = [b'{"a":"1","b":{"c":" x"}}', b"\xff", None, b'{"avf_x":1}', b'{\n"a":2.0}', b""]
    table, rejects = read_json_records(pa.array(messages), ReadSettings())
    assert table.to_pydict() == {"a": [1, 2], "b.c": ["x", None]}
    assert [reject.position for reject in rejects] == [1, 2, 3, 5]


def test_every_parquet_type_is_read(read):
    key = uuid.UUID(int=7)
    table = pa.table(
        {
            "ns": pa.array([1_000], pa.timestamp("ns")),
            "zoned": pa.array([0], pa.timestamp("ms", "Asia/Tokyo")),
            "day": [date(2026, 1, 31)],
            "price": [Decimal("0.10")],
            "key": pa.array([Decimal(BIG)], pa.decimal128(38, 0)),
            "unsigned": pa.array([2**64 - 1], pa.uint64()),
            "flag": [True],
            "user": [{"name": "x", "roles": ["a"]}],
            "pairs": pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int8())),
            "bytes": [b"\xff"],
            "clock": [time(9, 30)],
            "took": [timedelta(seconds=1.5)],
            "kind": pa.array(["x"]).dictionary_encode(),
            "uuid": pa.array([key.bytes], pa.uuid()),
        }
    )
    assert read({"a.parquet": table}, in_place=True).table.to_pylist() == [
        {
            "ns": datetime(1970, 1, 1, microsecond=1),
            "zoned": datetime(1970, 1, 1, tzinfo=UTC),
            "day": date(2026, 1, 31),
            "price": 0.1,
            "key": BIG,
            "unsigned": str(2**64 - 1),
            "flag": True,
            "user.name": "x",
            "user.roles": '["a"]',
            "pairs": '[["k", 1]]',
            "bytes": "ff",
            "clock": time(9, 30),
            "took": 1.5,
            "kind": "x",
            "uuid": str(key),
        }
    ]


@pytest.mark.parametrize("in_place", [False, True])
def test_parquet_files_that_disagree_on_types_are_read_together(read, in_place):
    first = pa.table({"note": ["x"], "code": [200], "f": pa.array([0.1], pa.float32())})
    second = pa.table({"note": pa.nulls(1, pa.float64()), "code": [200.0], "f": [0.1]})
    result = read({"a.parquet": first, "b.parquet": second}, in_place=in_place)
    assert result.columns == {"note": ["x", None], "code": [200, 200], "f": [0.1, 0.1]}


def test_clean_parquet_is_used_where_it_lies(read):
    clean = pa.table({"n": [1, 2], "city": [" Oslo", "NA"], "zip": ["00123", "123"]})
    parts = read({"a.parquet": clean, "b.parquet": clean}, in_place=True).done.parts
    assert [(part.uri[-9:], part.first_row) for part in parts] == [
        ("a.parquet", 0),
        ("b.parquet", 2),
    ]
    as_text = pa.table({"amount": ["1.5", "N/A"]})
    assert read({"a.parquet": as_text}, in_place=True).columns == {"amount": [1.5, None]}


def test_a_large_parquet_file_is_shared_out_by_row_group(read, small_pieces):
    content = parquet(pa.table({"n": range(2000)}), row_group_size=150)
    assert read({"a.parquet": content}).columns == {"n": list(range(2000))}


def test_a_workbook_reads_as_its_table(read):
    rows = [
        [],
        [None, "Sales report"],
        [None, "zip", "amount", "when", "paid"],
        [None, "00123", 1.234, datetime(2026, 1, 31), True],
        [],
        [None, 123, "2,5", datetime(2026, 1, 31, 9), False],
        [None, 124, "#DIV/0!", None, None],
        [None, "Total", 3.734],
    ]
    book = {"a.xlsx": workbook(Notes=[["Read me"], ["first"]], Data=rows)}
    result = read(book)
    assert result.columns == {
        "zip": ["00123", "123", "124"],
        "amount": [1.234, 2.5, None],
        "when": [datetime(2026, 1, 31), datetime(2026, 1, 31, 9), None],
        "paid": [True, False, None],
        "avf_stray:amount": [None, None, "#DIV/0!"],
    }
    assert [row.line for row in result.done.rejected_rows] == [8]
    assert "read only the sheet 'Data'" in result.notices
    assert read(book, sheet="Notes").columns == {"Read me": ["first"]}
    with pytest.raises(DataError, match=r"no sheet 'x'.*Notes, Data"):
        read(book, sheet="x")


FRAME = {"shop": ["a", "b", "c"] * 10, "n": list(range(30))}
ROWS = pa.table(FRAME).to_pylist()


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"count": 30, "hits": ROWS}, indent=1),
        json.dumps({"status": "ok", "reply": {"errors": [], "page": {"list": ROWS}}}),
        json.dumps(FRAME),
        '{"data":[\n' + ",\n".join(map(json.dumps, ROWS)) + "\n]}",
        '{"data":[' + "\n,".join(map(json.dumps, ROWS)) + "]}",
        '{"v": 1,\n "data":' + json.dumps(ROWS) + "}",
        *(pd.DataFrame(FRAME).to_json(orient=way) for way in ("columns", "index", "split")),
        pd.DataFrame(FRAME).to_json(orient="table", index=False),
    ],
    ids=range(10),
)
def test_a_table_in_a_json_document_is_found(read, text):
    assert read({"a.json": text}).columns == FRAME


def test_keyed_json_rows_keep_their_keys(read):
    frame = pd.DataFrame(FRAME, index=[f"k{n}" for n in range(30)])
    for way in ("columns", "index"):
        found = read({"a.json": frame.to_json(orient=way)}).columns
        assert found == FRAME | {"index": list(frame.index)}


def test_a_record_with_a_long_list_names_the_setting(read):
    order = {"a.json": json.dumps({"order_id": 7, "lines": ROWS})}
    with pytest.raises(DataError, match=r"one row, or the 30 in 'lines': set records"):
        read(order)
    assert read(order, records="lines").columns == FRAME
    assert read(order, records=".").done.received == 1
    with pytest.raises(DataError, match="no rows under 'line'"):
        read(order, records="line")


@pytest.mark.parametrize("writer", [pa.ipc.new_file, pa.ipc.new_stream])
def test_arrow_files_and_streams_are_read(read, writer):
    table = pa.table(FRAME | {"shop": pa.array(FRAME["shop"]).dictionary_encode()})
    options = pa.ipc.IpcWriteOptions(compression="zstd")
    with writer(file := io.BytesIO(), table.schema, options=options) as out:
        out.write_table(table, max_chunksize=7)
    for name in ("a.feather", "download"):
        assert read({name: file.getvalue()}, in_place=True).columns == FRAME
    with pytest.raises(DataError, match="Arrow file is cut short"):
        read({"a.arrow": file.getvalue()[:-40]})


@pytest.mark.parametrize(
    ("start", "what"),
    [(b"SQLite format 3\0", "an SQLite"), (b"Obj\x01", "an Avro"), (b"\x93\0\0\0\1", "a binary")],
)
def test_a_format_that_is_not_read_is_named(read, start, what):
    with pytest.raises(DataError, match=f"it is {what}.* formats read are csv"):
        read({"a.db": start + bytes(range(256))})


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("store_schema", [False, True])
def test_int96_timestamps_do_not_wrap(read, in_place, store_schema):
    times = {"at": [datetime(9999, 12, 31, 9), datetime(1, 1, 1), datetime(2026, 1, 31)]}
    content = parquet(
        pa.table(times), use_deprecated_int96_timestamps=True, store_schema=store_schema
    )
    assert read({"a.parquet": content}, in_place=in_place).columns == times


LONG = ["1234567890123456.78", "-99999999999999.99", "0", "0.0000001", "4503599627370497.25"]


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": "x\n" + "\n".join(LONG)},
        {"a.jsonl": "".join(f'{{"x": {cell}}}\n' for cell in LONG)},
        {"a.parquet": pa.table({"x": pa.array(map(Decimal, LONG), pa.decimal128(38, 18))})},
        {
            "a.csv": "x\n" + "\n".join(LONG[:2]),
            "b.pq": pa.table({"x": [0, 1e-7]}),
            "c.csv": f"x\n{LONG[4]}",
        },
    ],
)
def test_decimals_that_a_float_would_round_stay_exact(read, small_pieces, files):
    assert as_text(read(files, in_place=True).table["x"]).to_pylist() == LONG


def test_a_far_cell_with_only_a_format_does_not_count(read):
    book = openpyxl.load_workbook(io.BytesIO(workbook(s=[["a", "b"], [1, 2]])))
    book.active["XFD900000"].fill = openpyxl.styles.PatternFill("solid", fgColor="FFFF00")
    book.save(file := io.BytesIO())
    assert read({"a.xlsx": file.getvalue()}).columns == {"a": [1], "b": [2]}


def test_a_workbook_s_times_durations_and_notes(read):
    rows = [["at", "took"], *[[time(9, 30), timedelta(hours=30)]] * 3, [], ["All rounded"]]
    result = read({"a.xlsx": workbook(s=rows)})
    assert result.columns == {"at": [time(9, 30)] * 3, "took": [108_000] * 3}
    assert [(row.line, row.cause) for row in result.done.rejected_rows] == [
        (6, "a note below the table")
    ]
