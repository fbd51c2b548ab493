"""Every engine, and every way of splitting the rows, against AVF as its definition states it."""

import tempfile
from collections import Counter
from fractions import Fraction
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avf.options import METHODS
from avf.table import rows as rows_module
from avf.table.engine import Threads
from avf.table.rows import Part, Rows
from avf_pipeline.cli.generate import generate
from tests.analysing import run


def naive_avf(columns):
    counts = [Counter(column) for column in columns]
    return [
        sum(c[v] for c, v in zip(counts, row, strict=True)) for row in zip(*columns, strict=True)
    ]


def naive_bins(numbers, bins=10):
    present = [number for number in numbers if number is not None] or [0]
    low, span = min(present), max(present) - min(present) or 1
    return [n if n is None else min(int(Fraction(n - low, span) * bins), bins - 1) for n in numbers]


CELLS = [
    (pa.string(), st.sampled_from(["a", "b", "nan", "00123", "123", "é", None])),
    (pa.int64(), st.sampled_from([-1, 0, 7, 300, 2**53, 2**53 + 1, None])),
    (pa.int8(), st.sampled_from([-128, 0, 127])),
    (pa.float64(), st.sampled_from([0.0, -0.0, 0.1, 200.0, 1e300, None])),
    (pa.bool_(), st.sampled_from([True, False, None])),
]


@st.composite
def tables(draw):
    """Some categories, and a column `size` of numbers."""
    count, repeats = draw(st.integers(1, 40)), draw(st.sampled_from([1, 1, 30]))
    kinds = draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=5))
    kinds.append((pa.int64(), st.integers(-1000, 1000) | st.none()))
    columns = [
        pa.array(draw(st.lists(cells, min_size=count, max_size=count)) * repeats, kind)
        for kind, cells in kinds
    ]
    return pa.table(columns, [*(f"c{i}" for i in range(len(kinds) - 1)), "size"])


def as_files(table, folder, file_rows, engine):
    parts = [Part(str(Path(folder, f"{at}.parquet")), at) for at in range(0, len(table), file_rows)]
    for part in parts:
        piece = table.slice(part.first_row, file_rows)
        pq.write_table(piece, part.uri, row_group_size=max(1, file_rows // 2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rows_module, "CHUNK_CELLS", file_rows * table.num_columns)
        return Rows.from_parquet(parts, engine)


def check_against_naive(table, rows, k):
    *categories, size = (column.to_pylist() for column in table.columns)
    expected = naive_avf([*categories, naive_bins(size)])
    result = run(rows, method="avf", categorical=("all",), numeric=("size",), top=k)
    assert result.scores == expected
    order = sorted(range(len(expected)), key=lambda row: (expected[row], row))[:k]
    assert [int(line["avf_row"]) for line in result.outliers] == order
    assert result.analysis.distribution.tied_at_cut == expected.count(expected[order[-1]])
    assert sum(result.analysis.distribution.counts) == len(expected)


@given(tables(), st.integers(1, 5), st.integers(1, 50))
def test_in_memory(table, pieces, k):
    check_against_naive(table, Rows.from_table(table, chunk_rows=-(-len(table) // pieces)), k)


@given(tables(), st.integers(1, 5), st.integers(1, 50))
def test_from_parquet(table, pieces, k):
    with tempfile.TemporaryDirectory() as folder:
        check_against_naive(table, as_files(table, folder, -(-len(table) // pieces), Threads(2)), k)


@pytest.mark.spark
@settings(max_examples=5)
@given(tables(), st.integers(1, 50))
def test_on_spark(spark, table, k):
    from avf.spark.engine import Spark

    with tempfile.TemporaryDirectory() as folder:
        check_against_naive(table, as_files(table, folder, -(-len(table) // 3), Spark(spark)), k)


@pytest.mark.spark
@pytest.mark.parametrize("method", METHODS)
def test_each_method_gives_one_result_on_every_engine(spark, tmp_path, method):
    from avf.spark.engine import Spark

    table = pa.concat_tables(generate("payments", 80_000))
    whole = run(table, method=method, label="label")
    assert whole.findings
    assert run(as_files(table, tmp_path, 3_000, Threads(2)), method=method, label="label") == whole
    assert (
        run(as_files(table, tmp_path, 17_000, Spark(spark)), method=method, label="label") == whole
    )


@pytest.mark.spark
def test_spark_merges_many_tasks_as_a_tree_and_in_order(spark, monkeypatch):
    from avf.spark import engine

    monkeypatch.setattr(engine, "FAN_IN", 2)
    results = spark.sparkContext.parallelize(list("abcde"), 5)
    assert engine.fold_partitions(results, "".join) == "abcde"


@pytest.mark.spark
def test_each_item_counts_once_whichever_worker_holds_it(spark):
    from avf.spark.engine import Spark

    engine, letters = Spark(spark), list("abcdefg")
    for items in (letters, letters, letters, list("xyz"), letters):
        assert engine.fold(str.upper, "".join, items) == "".join(items).upper()


@pytest.mark.spark
def test_a_fault_in_a_spark_task_comes_out_as_itself(spark):
    from avf.errors import DataError
    from avf.spark.engine import Spark

    def work(item):
        raise DataError(f"file {item} is cut short")

    with pytest.raises(DataError, match=r"^file 1 is cut short$"):
        Spark(spark).map(work, [1, 2])


def test_the_mean_and_both_tails():
    table = {"a": list("xxxyz"), "b": list("pppqp")}
    result = run(table, method="avf", aggregate="mean", tail="both", top=2)
    assert result.scores == [3.5, 3.5, 3.5, 1, 2.5]
    assert [(row.row, row.tail) for row in result.analysis.ranked] == [
        (3, "low"),
        (4, "low"),
        (0, "high"),
        (1, "high"),
    ]


def test_a_reason_gives_counts_that_can_be_checked():
    result = run({"dest": ["ORD"] * 50 + ["ATL"] * 49 + ["LEX"]}, method="avf")
    assert result.outliers[0]["avf_reason"] == "dest = LEX: 1 of 100 rows; most common ORD, 50%"


@pytest.mark.parametrize("method", ["log-frequency", "subspace"])
def test_the_unique_row_that_plain_avf_misses(method):
    table = {"a": ["x"] * 899 + ["y"] * 100 + ["z"], "b": ["p"] * 899 + ["q"] * 100 + ["p"]}
    assert run(table, method="avf", top=101).analysis.ranked[100].row == 999
    assert run(table, method=method).analysis.ranked[0].row == 999
