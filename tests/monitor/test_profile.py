"""A profile is the same however its rows come, and no table makes the monitor fail."""

import datetime as dt

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avf import serial
from avf.options import Options
from avf.table.engine import Threads
from avf.table.rows import Rows
from avf_pipeline.monitor.alarms import Monitor
from avf_pipeline.monitor.calendar import is_closed
from avf_pipeline.monitor.profile import Profile, profile_rows
from avf_pipeline.monitor.profile.cells import Clock
from avf_pipeline.monitor.profile.sketches import Sketch, text_hashes
from avf_pipeline.sources.hashing import mixed
from tests.monitor.support import date, shop

COLUMNS = [
    (pa.int64(), st.integers(-3, 3) | st.integers(-(2**63), 2**63 - 1)),
    (pa.float64(), st.floats() | st.sampled_from([0.0, 1.5, -999.0])),
    (pa.string(), st.sampled_from(["a", "b", "NA", " ", "007", "unknown"]) | st.text(max_size=4)),
    (pa.bool_(), st.booleans()),
    (pa.date32(), st.dates()),
    (
        pa.timestamp("us", "Europe/Paris"),
        st.datetimes(dt.datetime(1900, 1, 1), dt.datetime(2200, 1, 1)),
    ),
    (pa.time64("us"), st.times()),
    (pa.decimal128(20, 2), st.decimals(-1000, 1000, places=2)),
    (pa.null(), st.none()),
]


@st.composite
def tables(draw):
    rows, names = (
        draw(st.sampled_from([1, 6, 60])),
        draw(st.sets(st.sampled_from("abc"), min_size=1)),
    )
    columns = {}
    for name in sorted(names):
        kind, cells = draw(st.sampled_from(COLUMNS))
        values = draw(st.lists(st.none() | cells, min_size=1, max_size=6))
        columns[name] = pa.array((values * rows)[:rows], kind)
    return pa.table(columns)


def profiled(table, number, **how):
    return profile_rows(Rows.from_table(table, **how), Options(), Clock(date(number)))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(tables(), tables(), tables(), st.sampled_from([1, 3, 15]))
def test_any_days_can_be_judged(usual, other, today, days):
    past = [other if number % 5 == 2 else usual for number in range(days)]
    profiles = {
        date(number): profiled(table, number) for number, table in enumerate([*past, today])
    }
    monitor = Monitor.of(Rows.from_table(today), Options(), Clock(date(days)), profiles)
    for raised in monitor.alarms():
        assert "nan" not in raised.alarm.text.split()
        assert (raised.alarm.rows or 0) <= len(today)


@pytest.mark.spark
def test_chunks_and_engines_give_one_profile(spark):
    from avf.spark.engine import Spark

    table = pa.Table.from_pandas(shop(3))
    ways = [
        {},
        {"chunk_rows": 37, "engine": Threads(2)},
        {"chunk_rows": 100, "engine": Spark(spark)},
    ]
    whole, *others = (profiled(table, 3, **how) for how in ways)
    for other in others:
        assert other.keyed.table.equals(whole.keyed.table)
        assert serial.dumps(other.columns) == serial.dumps(whole.columns)
        assert other.row_sketch.hashes.tolist() == whole.row_sketch.hashes.tolist()
    assert serial.loads(serial.dumps(whole), Profile).segments == whole.segments


def test_the_order_of_rows_changes_no_alarm():
    profiles = {date(n): profiled(pa.Table.from_pandas(shop(n)), n) for n in range(10)}
    rows = shop(10).assign(price=lambda r: r["price"].mask(r["region"] == "South", 0))
    texts = []
    for order in (rows, rows.sample(frac=1, random_state=0, ignore_index=True)):
        table = pa.Table.from_pandas(order)
        days = profiles | {date(10): profiled(table, 10)}
        monitor = Monitor.of(Rows.from_table(table), Options(), Clock(date(10)), days)
        texts.append([raised.alarm.text for raised in monitor.alarms()])
    assert texts[0] == texts[1] != []


@given(st.lists(st.text(max_size=30), unique=True, min_size=1))
def test_texts_that_differ_hash_apart(texts):
    assert len(set(text_hashes(pa.array([*texts, *texts]).slice(len(texts))).tolist())) == len(
        texts
    )


def test_a_sketch_finds_the_share_of_duplicates_in_many_rows():
    hashes = mixed(np.concatenate([np.arange(200_000), np.arange(20_000)]).astype(np.uint64))
    sketch = Sketch.merge([Sketch.of(part) for part in np.array_split(hashes, 7)])
    assert sketch.repeats / sketch.rows == pytest.approx(1 / 11, abs=0.02)


@pytest.mark.parametrize(
    ("empty", "closed"),
    [([5, 12, 19], True), ([12, 19], False), ([19], False), (range(9, 26), False)],
    ids=["each week", "open on one", "once", "a feed that has stopped"],
)
def test_a_weekday_is_closed_if_it_has_been_so(empty, closed):
    with_data = [date(number) for number in range(26) if number not in empty]
    assert is_closed(date(26), with_data, list(map(date, empty))) == closed
