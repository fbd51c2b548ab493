from collections import Counter
from datetime import UTC, date, datetime, time

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avf.errors import DataError
from avf_pipeline.settings.read import ReadSettings
from avf_pipeline.sources.files.cells.column import TextCells
from avf_pipeline.sources.files.cells.decide import decide
from avf_pipeline.sources.files.cells.spellings import Spellings

JAN_31, FEB_1 = date(2026, 1, 31), date(2026, 2, 1)
BIG = 9007199254740993


def as_file(cells):
    return "n\tx\n" + "".join(f"{n}\t{cell}\n" for n, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["200", "200.0", " 200 ", "2e2", "+200"], [200] * 5),
        ([str(BIG), "", f"{BIG}.0", f"-{BIG}"], [BIG, None, BIG, -BIG]),
        (["10", "N/A", "", "null", "NA", "?", "NaN"], [10] + [None] * 6),
        (["1.5", ".5", "-inf", "1e-3"], [1.5, 0.5, float("-inf"), 0.001]),
        (["1,5", "1.234,5", "1\xa0234,5", "1,234", "2.000"], [1.5, 1234.5, 1234.5, 1.234, 2000.0]),
        (["1,234.5", "1,234", "12,34,567", "1'000"], [1234.5, 1234.0, 1234567.0, 1000.0]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["1.234.567", "5.678"], [1234567, 5678]),
        (["(12)", "12-", "−12", "１２"], [-12, -12, -12, 12]),  # noqa: RUF001
        (["$1,200.50", "-$3", "$-4"], [1200.5, -3.0, -4.0]),
        (["+ £1.50", "- £ 2", "£ +3", "( £4 )"], [1.5, -2.0, 3.0, -4.0]),
        (["0088.15", "0100.00", "0007.50"], [88.15, 100.0, 7.5]),
        (["0.10000000000000001", "1234567890123.5"], [0.1, 1234567890123.5]),
        (["09:05", "9:05:00", "9:05 am", "09:05:00.0"], [time(9, 5)] * 4),
        (["12:30 AM", "1:00:01 PM", "24:00"], [time(0, 30), time(13, 0, 1), time(0)]),
        (["8:18:00", "900:00:00", "-0:00:01.5"], [29_880.0, 3_240_000.0, -1.5]),
        (["1 day, 1:00:00", "1 days 01:00:00", "1.01:00:00", "P1DT1H"], [90_000.0] * 4),
        (["-1 day, 23:00:00", "-PT1H", "PT90M"], [-3600.0, -3600.0, 5400.0]),
        (["0:03:12", "0:00:07", "0:59:00", "1:00:00"], [192.0, 7.0, 3540.0, 3600.0]),
        (["True", "FALSE", "NA"], [True, False, None]),
        (["True", "FALSE", "maybe"], ["true", "false", "maybe"]),
        (["2026-01-31", "2026/02/01", "NaT"], [JAN_31, FEB_1, None]),
        (["31/01/2026", "01/02/2026"], [JAN_31, FEB_1]),
        (["1/31/26", "2/1/26"], [JAN_31, FEB_1]),
        (["01.02.2026"], [FEB_1]),
        (["31 Jan 2026", "February 1, 2026", "01-FEB-26"], [JAN_31, FEB_1, FEB_1]),
        (["2026-01-31T13:05:00", "1/31/2026 1:05 PM"], [datetime(2026, 1, 31, 13, 5)] * 2),
        (["2026-01-31", "1/31/2026 12:00 AM"], [datetime(2026, 1, 31)] * 2),
        (
            ["2026-01-31T13:00:00Z", "2026-01-31 18:30+05:30", "31/Jan/2026:08:00:00 -0500"],
            [datetime(2026, 1, 31, 13, tzinfo=UTC)] * 3,
        ),
    ],
)
def test_spellings_of_one_value(read, cells, values):
    found = read(as_file(cells)).columns
    assert (found["x"], list(found)) == (values, ["n", "x"])
    assert list(map(type, found["x"])) == list(map(type, values))


@pytest.mark.parametrize(
    "cells",
    [
        ["00123", "123", "00123"],
        ["123"] * 500 + ["0123"],
        ["NA", "SE", "null"],
        ["NA", "NA"],
        ["+46701234567", "+46701234568"],
        ["12345678901234567890123", "12345678901234567890124"],
        [str(BIG), str(BIG + 2), "1.5"],
        ["192.168.100.200", "192.168.100.201"],
        ["0x1F", "0x20"],
        ["$5", "€5"],
        ["1.2.24", "1.3.24"],
        ["2", "3", "4", "5more"] * 10,
        ["1E2", "10E1", "100", "3e1"],
    ],
)
def test_codes_stay_as_typed(read, cells):
    assert read(as_file(cells)).columns["x"] == cells


@pytest.mark.parametrize("stray", ["oops", "#DIV/0!", "1.2.3", "9" * 25, "12e345"])
def test_a_stray_leaves_the_column_numeric(read, small_pieces, stray):
    result = read(as_file([*range(1000), stray, 5]))
    assert result.types == {"n": "int64", "x": "int64", "avf_stray:x": "string"}
    assert result.columns["x"][-2:] == [None, 5]
    assert result.columns["avf_stray:x"] == [None] * 1000 + [stray, None]
    assert f"data.csv, row 1,001: {stray!r} in column x" in result.notices


def test_integers_that_name_things_have_no_strays(read):
    result = read("InvoiceNo,n\n" + "536379,1\n" * 500 + "C536379,x\n")
    assert result.types == {"InvoiceNo": "string", "n": "int64", "avf_stray:n": "string"}


def test_an_impossible_date_is_a_stray(read):
    result = read(as_file(["2026-01-31", "2026-02-30", "2026-02-01"]))
    assert result.columns["x"] == [JAN_31, None, FEB_1]
    assert result.columns["avf_stray:x"] == [None, "2026-02-30", None]


def test_an_impossible_time_is_a_stray(read):
    result = read(as_file(["09:00"] * 9 + ["25:00", "09:61", "13:00 PM"]))
    assert result.columns["x"] == [time(9)] * 9 + [None] * 3
    assert result.columns["avf_stray:x"][-3:] == ["25:00", "09:61", "13:00 PM"]


def test_text_is_missing_where_it_is_spelled_as_missing_numbers_are(read, small_pieces):
    rows = "1,N14228,SE,true,None\n" * 200 + "1,NA,NA,NA,a\n" * 200
    header = "delay,plane,country,late,pool\n"
    assert read(header + rows).columns["plane"][-1] is None  # As the booleans show.
    result = read(header + rows.replace("true", "yes") + "NA,N1,SE,no,a\n")
    last = {name: cells[-2] for name, cells in result.columns.items()}
    assert last == {"delay": 1, "plane": None, "country": "NA", "late": None, "pool": "a"}
    assert (result.columns["plane"].count(None), result.columns["pool"][0]) == (200, "None")
    assert "Read NA as missing in columns plane, late" in result.notices
    assert read(header + rows, types={"plane": "text"}).columns["plane"][-1] == "NA"
    assert read("n,flag\n1,NA\nNA,NA\n").types["flag"] == "null"


def test_nanoseconds_are_kept(read):
    column = read(as_file(["1970-01-01 00:00:01.000000001"])).table["x"]
    assert column.cast(pa.int64()).to_pylist() == [1_000_000_001]


@pytest.mark.parametrize(
    ("cells", "setting"),
    [
        (["03/04/2026"], "date_format"),
        (["03/04/2026", "13/04/2026", "04/13/2026"], "date_format"),
        (["1,234", "5"], "decimal"),
        (["1.234"] * 30 + ["1,5"], "decimal"),
    ],
)
def test_what_nothing_settles_names_the_setting(read, cells, setting):
    with pytest.raises(DataError, match=rf"data\.csv, row 1: '{cells[0]}' in column x.*{setting}"):
        read(as_file(cells))


def test_settings_settle_it(read):
    assert read(as_file(["01/02/2026"]), date_format="%d/%m/%Y").columns["x"] == [FEB_1]
    assert read(as_file(["02/01/2026"]), date_format="%m/%d/%Y").columns["x"] == [FEB_1]
    assert read(as_file(["26/02/01"]), date_format="%y/%m/%d").columns["x"] == [FEB_1]
    compact = read(as_file(["20260201"]), date_format="%Y%m%d", types={"x": "date"})
    assert compact.columns["x"] == [FEB_1]
    assert read(as_file(["1,234"]), decimal=",").columns["x"] == [1.234]
    assert read(as_file(["1,234"]), decimal=".").columns["x"] == [1234]
    assert read(as_file(["1:30"]), types={"x": "number"}).columns["x"] == [5400]
    assert read(as_file(["0:30"] * 9), types={"x": "date"}).columns["x"] == [time(0, 30)] * 9
    assert read(as_file(["1.10"]), types={"x": "text"}).columns["x"] == ["1.10"]
    assert read(as_file(["007", "a"]), types={"x": "number"}).columns["x"] == [7, None]
    assert read(as_file(["-999", "-999.0", "1"]), missing=[-999]).columns["x"] == [None, None, 1]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("20260131", JAN_31),
        ("46053", JAN_31),
        ("46053.5", datetime(2026, 1, 31, 12)),
        ("1769860800", datetime(2026, 1, 31, 12, tzinfo=UTC)),
        ("1769860800250", datetime(2026, 1, 31, 12, 0, 0, 250_000, tzinfo=UTC)),
    ],
)
def test_numbers_are_dates_only_where_the_settings_say_so(read, cell, value):
    assert read(as_file([cell])).columns["x"] == [float(cell)]
    assert read(as_file([cell]), types={"x": "date"}).columns["x"] == [value]


def test_another_column_or_file_settles_it(read):
    assert read("a;b\n1,5;1,234\n").columns == {"a": [1.5], "b": [1.234]}
    assert read("a,b\n31/01/2026,01/02/2026\n").columns["b"] == [FEB_1]
    files = {"a.csv": as_file(["02/01/2026"]), "b.csv": as_file(["01/31/2026"])}
    assert read(files).columns["x"] == [FEB_1, JAN_31]


@pytest.mark.parametrize(
    ("early", "late", "first"),
    [
        ("7", "007", "7"),
        ("7", "7.5", 7.0),
        ("NA", "7", None),
        ("1.50", "word", "1.50"),
        ("1.500", "1,5", 1500.0),
        ("01/02/2026", "31/01/2026", FEB_1),
        ("2026-01-31", "2026-01-31 10:00", datetime(2026, 1, 31)),
    ],
)
def test_late_cells_retype_the_early_ones(read, small_pieces, early, late, first):
    column = read(as_file([early] * 300 + [late] * 300)).columns["x"]
    assert column[:300] == [first] * 300


NUMBER_LIKE = st.one_of(
    st.text("0123456789.,-+e ", max_size=8),
    st.integers(-(2**64), 2**64).map(str),
    st.floats().map(str),
    st.floats(-2000, 2000).map("{:.3f}".format),
    st.decimals(-(10**17), 10**17, places=2).map(str),
    st.decimals(-2, 2, places=20).map("{:f}".format),
    st.none(),
)


@settings(max_examples=150)
@given(st.lists(NUMBER_LIKE, min_size=1, max_size=6), st.booleans())
def test_the_fast_way_agrees_with_the_careful_one(cells, commas):
    cells = [cell and cell.replace(".", "," if commas else ".") for cell in ["1", "2", "3", *cells]]
    text = pa.array(cells, pa.string())
    fast, careful = TextCells(text), Spellings(text, None, None)
    assert Counter(fast.evidence.counts) == Counter(careful.evidence.counts)
    reading = decide({"x": careful.evidence}, ReadSettings(types={"x": "number"}))["x"]
    assert fast.read(reading) == careful.read(reading)
