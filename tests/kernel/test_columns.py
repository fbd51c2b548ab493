"""A value's identity, and how each kind of column is treated."""

import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avf.counting import counts
from avf.errors import DataError, SettingError
from avf.table.bins import Bins, Histogram, merge_histograms
from avf.table.rows import Rows
from avf.table.values import as_text
from tests.analysing import run

KINDS = ["a", "b"] * 50


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([200], ["200"]),
        ([200.0, -0.0, 0.1, float("nan"), None], ["200", "0", "0.1", None, None]),
        ([Decimal("200.00"), Decimal("1.50"), Decimal("10.05")], ["200", "1.5", "10.05"]),
        ([" 200 ", "00123", "", "nan", "e\u0301"], ["200", "00123", None, "nan", "é"]),
        ([9007199254740993], ["9007199254740993"]),
        ([datetime.datetime(2026, 1, 2, 3, 4, 50)], ["2026-01-02 03:04:50"]),
    ],
)
def test_one_spelling_for_each_value(values, texts):
    assert as_text(pa.array(values)).to_pylist() == texts


def test_a_value_is_the_same_in_another_type():
    for today in ([200.0, 404.0], ["200", "404"]):
        result = run({"status": today}, baseline={"status": [200] * 90 + [404] * 10}, method="avf")
        assert (result.scores, result.findings, result.analysis.notices) == ([90, 10], [], [])


def test_a_number_outside_the_range_never_shares_the_edge_bin():
    today = {"amount": [100, 1_000_000, 101, 0]}
    result = run(today, baseline={"amount": range(1, 101)}, method="avf")
    assert result.scores == [10, 0, 0, 0]
    assert result.outliers[0]["avf_reason"] == "amount = 1000000: above the range seen, 1 to 100"
    assert result.flagged() == {1}


def test_infinite_and_huge_numbers_do_not_spoil_the_bins():
    result = run({"x": [*map(float, range(100)), np.inf, -1.7e308, np.nan]}, method="avf")
    assert result.scores == [10] * 100 + [1, 1, 1]


@pytest.mark.parametrize(
    ("name", "values", "treatment"),
    [
        ("ref", [f"r{i}" for i in range(100)], "not scored: an identifier"),
        ("orderId", list(range(0, 700, 7)), "not scored: an identifier"),
        ("Unnamed: 0", list(range(100)), "not scored: an identifier"),
        ("phone", [4_670_000_000 + i**3 for i in range(100)], "not scored: an identifier"),
        ("Order Number", list(range(0, 300, 3)), "not scored: an identifier"),
        ("shop_id", list(range(50)) * 2, "by value: 50 values"),
        ("note", [f"called about bill {i % 70}" for i in range(100)], "not scored: free text"),
        ("amount", list(range(1, 101)), "10 equal-width bins from 1 to 100"),
        ("stars", [1, 2, 3, 4, 5] * 20, "by value: 5 values"),
        ("day", [datetime.date(2026, 1, 1)] * 100, "not scored: a date, which does not repeat"),
        (
            "at",
            [datetime.datetime(2026, 1, 1, i % 4, i // 4) for i in range(100)],
            "by hour of the day: 4 values",
        ),
    ],
)
def test_treatment(name, values, treatment):
    assert run({name: values, "kind": KINDS}).treatment(name) == treatment


def test_hours_follow_the_zone_across_a_change_of_clocks():
    def mornings(month, hour_in_utc):
        moment = datetime.datetime(2026, month, 1, hour_in_utc, tzinfo=datetime.UTC)
        return {"at": [moment] * 100, "kind": KINDS}

    winter, summer = mornings(1, 14), mornings(7, 13)
    assert len(run(summer, baseline=winter).flagged()) == 100
    assert not run(summer, baseline=winter, timezone="America/New_York").flagged()


def test_settings_override_the_treatment():
    table = {"a": range(100), "b": [1, 2] * 50, "c": KINDS, "d": KINDS}
    result = run(table, categorical=("a",), numeric=("b",), id=("c",), ignore=("d",))
    assert [column.treatment for column in result.analysis.columns] == [
        "by value: 100 values",
        "10 equal-width bins from 1 to 2",
        "not scored: an identifier",
        "not scored: ignored",
    ]


def test_the_label_never_reaches_the_detector():
    labels = [1] + [0] * 99
    assert run({"k": KINDS, "y": labels}, label="y").scores == run({"k": KINDS}).scores


def test_a_misspelt_column_is_refused_with_a_hint():
    with pytest.raises(SettingError, match="no column 'Knd'; did you mean 'kind'"):
        run({"kind": KINDS}, sensitive=("Knd",))


def test_nothing_to_score_is_an_error_and_no_all_clear():
    with pytest.raises(DataError, match="id is an identifier"):
        run({"id": range(100)})


@pytest.mark.parametrize("chunk_rows", [30, 200, 1000])
def test_too_many_values_leave_a_column_out_however_it_is_split(monkeypatch, chunk_rows):
    monkeypatch.setattr(counts, "MAX_VALUES", 100)
    table = pa.table({"who": [f"u{i // 5}" for i in range(1000)], "kind": KINDS * 10})
    result = run(Rows.from_table(table, chunk_rows=chunk_rows))
    assert result.treatment("who").startswith("not scored: over")


def test_a_few_lookups_in_many_values():
    baseline = {"who": [f"u{i}" for i in range(3000)] * 2 + ["u7", None]}
    result = run({"who": ["u7", "a", "zz", "u70x", None, "u8"]}, baseline=baseline, method="avf")
    assert result.scores == [3, 0, 0, 0, 1, 2]


@given(st.lists(st.lists(st.floats(-1e9, 1e9, width=32), min_size=1), min_size=1, max_size=5))
def test_stored_days_sum_to_the_counts_of_their_rows(days):
    def counted(numbers, bins):
        return np.bincount(bins.encode(np.array(numbers)), minlength=bins.size)

    grids = [Bins.grid(min(day), max(day)) for day in days]
    parts = [Histogram(grid, counted(day, grid)) for day, grid in zip(days, grids, strict=True)]
    merged = merge_histograms(parts).coarsened(10)
    assert merged.bins.count <= 10
    assert merged.counts.tolist() == counted(np.concatenate(days), merged.bins).tolist()
