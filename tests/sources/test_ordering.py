import datetime as dt
import decimal
import tempfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avf.table.engine import Threads
from avf_pipeline.sources import ordering
from avf_pipeline.sources.hashing import RowHasher
from avf_pipeline.sources.table import DayFilter, Selection
from tests.sources.support import rows_of

VALUES = {
    pa.string(): st.text(max_size=20),
    pa.binary(): st.binary(max_size=20),
    pa.int16(): st.integers(-3, 3),
    pa.bool_(): st.booleans(),
    pa.float64(): st.sampled_from([0.5, 1e300, -1.0]),
    pa.date32(): st.dates(),
    pa.decimal128(20, 2): st.integers(-9, 9).map(decimal.Decimal),
    pa.list_(pa.string()): st.lists(st.none() | st.text(max_size=2), max_size=3),
    pa.struct({"a": pa.int8()}): st.fixed_dictionaries({"a": st.none() | st.integers(0, 2)}),
    pa.map_(pa.string(), pa.int8()): st.lists(st.tuples(st.text("ab", max_size=1), st.just(1))),
}


def hashes(*columns):
    return RowHasher().rows(columns, np.ones(len(columns[0]), np.uint64)).tolist()


def copied(tables, sensitive=()):
    """The digest and the rows of a copy, with one reader for each table."""
    selection = Selection(None, 0, lambda _: [table.to_batches for table in tables])
    with tempfile.TemporaryDirectory() as folder:
        found = ordering.gather(selection, DayFilter(dt.date.min), sensitive, folder, Threads())
        uris = ordering.write_ordered(found, sensitive, folder, Threads())
        return found.digest, pa.concat_tables(map(pq.read_table, uris))


@pytest.mark.parametrize("kind", VALUES, ids=str)
@given(st.data())
def test_hashes_are_equal_just_where_values_are(kind, data):
    values = data.draw(st.lists(st.none() | VALUES[kind], min_size=1, max_size=8))
    array = pa.array(values, kind)
    together = hashes(array)
    assert together == [hashes(array[at : at + 1])[0] for at in range(len(array))]
    assert len(set(together)) == len(set(map(repr, values)))


def test_a_change_deep_in_a_long_text_or_across_columns_is_seen():
    text = pa.array(["x" * 5000 + end + "x" * 5000 for end in "ab"] + [str(n) for n in range(600)])
    assert len(set(hashes(text))) == len(text)
    assert hashes(text)[:2] == hashes(text[:2])
    assert len(set(hashes(pa.array([1, 2]), pa.array([2, 1])))) == 2


@pytest.mark.parametrize("run_bytes", [3_000, 1 << 27])
def test_the_copy_depends_on_neither_order_nor_readers_nor_memory(monkeypatch, run_bytes):
    rows = pa.concat_tables([rows_of(1, 2), rows_of(1, rows=9)])
    digest, expected = copied([rows])
    assert expected.sort_by("id") == rows.sort_by("id")
    monkeypatch.setattr(ordering, "RUN_BYTES", run_bytes)
    monkeypatch.setattr(ordering, "HELD_BYTES", run_bytes)
    monkeypatch.setattr(ordering, "BLOCK_ROWS", 50)
    shuffled = rows.take(np.random.default_rng(0).permutation(len(rows)))
    assert copied([shuffled[:7], shuffled[7:7], shuffled[7:]]) == (digest, expected)
    assert copied([shuffled]) == (digest, expected)


def test_rows_with_a_leading_id_keep_its_order():
    assert copied([pa.table({"n": [3, 1, 2], "x": list("cab")})])[1]["x"].to_pylist() == list("abc")


def test_a_rows_position_does_not_tell_its_masked_value():
    rows = rows_of(1)
    changed = rows.set_column(1, "country", pa.repeat("NO", len(rows)))
    (first, one), (second, other) = (copied([table], ["Country"]) for table in (rows, changed))
    assert first != second
    assert one["id"] == other["id"]
