"""What users see of their files through `avf scan`."""

import csv
import gzip
import json
import tempfile
from datetime import date, datetime
from itertools import pairwise
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from avf_pipeline.cli import main

BIG = 9007199254740993


class Scanned:
    def __init__(self, source, out, *flags):
        self.out = out
        self.result = CliRunner().invoke(
            main, ["scan", str(source), "--out", str(out), *map(str, flags)], catch_exceptions=False
        )
        self.summary = json.loads((out / "summary.json").read_text())

    def rows(self, name="outliers"):
        with (self.out / f"{name}.csv").open(newline="", encoding="utf-8-sig") as file:
            return sorted(csv.DictReader(file), key=lambda row: int(row["avf_row"]))

    def column(self, name):
        return [row[name] for row in self.rows()]


@pytest.fixture
def scan(tmp_path):
    def saved(stem, content):
        if isinstance(content, pa.Table):
            pq.write_table(content, path := tmp_path / f"{stem}.parquet")
        else:
            (path := tmp_path / f"{stem}.csv").write_text(content, encoding="utf-8")
        return path

    def run(content, *flags, baseline=None):
        flags += () if baseline is None else ("--baseline", saved("before", baseline))
        return Scanned(saved("day", content), tmp_path / "out", *flags)

    return run


def lines(header, rows):
    return "".join(f"{line}\n" for line in [header, *rows])


def test_a_changed_column_is_reported_and_flags_no_row(scan):
    rows = [f"{n},{'xy'[n % 2]},{'pqr'[n % 3]}" for n in range(300)]
    day = scan(lines("id,a,c", rows), baseline=lines("id,a,b", rows))
    reasons = day.summary["analysis"]["verdict"]["reasons"]
    assert [reason.rpartition(": ")[2] for reason in reasons] == ["b is gone", "c is new"]
    assert day.rows("findings") == []


def test_odd_names_stay_as_they_are(scan):
    names = ["src.ip", "a`b", "Order Number", "id", "ID"]
    day = scan(lines(",".join(names), ["a,b,c,1,2", "a,b,d,1,3"]))
    assert list(day.rows()[0])[4:] == names
    assert (day.column("id"), day.column("ID")) == (["1", "1"], ["2", "3"])


def test_padded_codes_are_values_of_their_own(scan):
    day = scan(lines("zip", ["00123", "123", "00123"]), "--method", "avf")
    assert (day.column("zip"), day.column("avf_score")) == (["00123", "123", "00123"], list("212"))


@pytest.mark.parametrize("today", [pa.table({"code": [200.0] * 50}), lines("code", ["200.0"] * 50)])
def test_an_integer_and_its_float_are_one_value(scan, today):
    day = scan(today, "--method", "avf", baseline=pa.table({"code": [200] * 99 + [404] * 9}))
    assert (set(day.column("avf_score")), day.rows("findings")) == ({"99"}, [])


def test_a_long_id_beside_empty_cells_is_exact_in_every_output(scan):
    day = scan(lines("id,kind", [f"{BIG},rare", ",a", "5,a", ",a"]))
    assert day.column("id") == [str(BIG), "", "5", ""]
    for name in ("report.html", "summary.json"):
        assert str(BIG) in (day.out / name).read_text()


def test_a_long_decimal_and_a_code_past_floats_are_published_as_written(scan):
    amounts = ["1234567890123456.78", "12345678901.5", "0.25"]
    day = scan(lines("amount,n", map(",".join, zip(amounts, ["1", "inf", "12e345"], strict=True))))
    assert (day.column("amount"), day.column("n")) == (amounts, ["1", "inf", "12e345"])


def test_a_boolean_column_of_nothing_but_markers_is_missing(scan):
    before = lines("paid,n", ["true,1", "false,1", "NA,1"] * 40)
    day = scan(lines("paid,n", ["NA,1"] * 40), "--method", "avf", baseline=before)
    assert set(day.column("avf_score")) == {"160"}


def test_a_huge_cell_does_not_swell_the_summary(scan):
    day = scan(lines("note,n", ["x" * 2_000_000 + ",1", *["a,1"] * 200]))
    assert max((day.out / n).stat().st_size for n in ("summary.json", "report.html")) < 1_000_000


def test_a_stray_word_is_a_finding(scan):
    day = scan(lines("amount,kind", [f"{n}.5,a" for n in range(500)] + ["N/A,a", ",a", "oops,a"]))
    [stray] = [row for row in day.rows("findings") if row["kind"] == "stray"]
    assert (stray["avf_row"], "oops" in stray["reason"]) == ("502", True)


def test_rows_reconcile(scan):
    day = scan(lines("a,b", ["1,x", "2,y,z", "3,x"]))
    assert day.summary["rows"] == {"received": 3, "scored": 2, "rejected": 1}
    assert (day.column("avf_row"), day.rows("rejected")[0]["line"]) == (["0", "2"], "3")


def test_an_amount_past_the_baseline_is_above_the_range(scan):
    usual = list(range(1, 101)) * 5
    day = scan(lines("amount", [*usual[:99], 1_000_000]), baseline=lines("amount", usual))
    [first] = [row for row in day.rows() if row["avf_rank"] == "1"]
    assert (first["amount"], "above the range seen" in first["avf_reason"].lower()) == (
        "1000000",
        True,
    )


def test_formulas_and_markup_stay_text(scan):
    day = scan(lines("note,n", ["=1+1,-7", "</script><b>,1"]))
    assert (day.column("note"), day.column("n")) == (["'=1+1", "</script><b>"], ["-7", "1"])
    assert "</script><b>" not in (day.out / "report.html").read_text()


@pytest.mark.parametrize("files", [{"a.csv": "id,a\n"}, {"a.csv": ""}, {"_SUCCESS": ""}, {}])
def test_nothing_to_read_is_no_data(tmp_path, files):
    for name, text in files.items():
        (tmp_path / "day").mkdir()
        (tmp_path / "day" / name).write_text(text)
    day = Scanned(tmp_path / "day", tmp_path / "out")
    assert (day.summary["status"], day.result.exit_code) == ("no_data", 1)


def test_a_truncated_file_is_invalid_and_the_last_report_stays(scan, tmp_path):
    (cut := tmp_path / "cut.csv.gz").write_bytes(gzip.compress(b"a,b\n" + b"1,2\n" * 99)[:-9])
    assert Scanned(cut, tmp_path / "fresh").summary["status"] == "invalid"
    good = scan(lines("a", "xxy"))
    after = Scanned(cut, good.out)
    assert (after.summary, after.result.exit_code) == (good.summary, 1)
    assert "cut.csv.gz" in after.result.output


def save_text(rows, path):
    delimiter = {".csv": ",", ".tsv": "\t", ".txt": ";"}[path.suffix]
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerows([list(rows[0]), *(row.values() for row in rows)])


def save_json(rows, path):
    text = "".join(json.dumps(row, default=str) + "\n" for row in rows)
    path.write_bytes(gzip.compress(text.encode()))


def save_parquet(rows, path):
    pq.write_table(pa.Table.from_pylist(rows), path)


def save_workbook(rows, path):
    book = openpyxl.Workbook()
    for row in [list(rows[0]), *(list(row.values()) for row in rows)]:
        book.active.append(row)
    book.save(path)


WRITERS = {
    "csv": save_text,
    "tsv": save_text,
    "txt": save_text,
    "jsonl.gz": save_json,
    "parquet": save_parquet,
    "xlsx": save_workbook,
}
CELLS = [
    st.integers(-3, 3),
    st.integers(-(10**12), 10**12),
    st.integers(-(10**6), 10**6).map(lambda number: number / 1000),
    st.booleans(),
    st.dates(date(1990, 1, 1), date(2040, 1, 1)),
    st.datetimes(datetime(1990, 1, 1), datetime(2040, 1, 1)).map(
        lambda t: t.replace(microsecond=0)
    ),
    st.sampled_from(["00123", "123", "90210", "NA", " 123", "1.5", "oops"]),
    st.text("ab ,;|\t\"'\\\nö", max_size=5),
]


@st.composite
def tables(draw):
    columns = [
        cells | st.none()
        for cells in draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=4))
    ]
    rows = draw(st.lists(st.tuples(*columns), min_size=2, max_size=40))
    # Text formats cannot tell a row of missing cells from a blank line, so one column is full.
    return [{"n": n % 3} | {f"c{i}": c for i, c in enumerate(row)} for n, row in enumerate(rows)]


@settings(max_examples=40)
@given(tables(), st.data())
def test_any_table_in_any_format_and_any_split_scores_the_same(rows, data):
    cuts = sorted(data.draw(st.sets(st.integers(1, len(rows) - 1), max_size=3)))
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "split")).mkdir()
        for start, stop in pairwise([0, *cuts, len(rows)]):
            suffix = data.draw(st.sampled_from(list(WRITERS)))
            WRITERS[suffix](rows[start:stop], folder / f"{start:03}.{suffix}")
        save_parquet(rows, whole := Path(scratch, "whole.parquet"))
        scores = [
            Scanned(source, Path(scratch, name), "--method", "avf").column("avf_score")
            for name, source in {"a": whole, "b": folder}.items()
        ]
    assert scores[0] == scores[1]
    assert len(scores[0]) == len(rows)
