import datetime as dt

from hypothesis import given
from hypothesis import strategies as st

from avf.results import Alarm, Distribution
from avf_pipeline.report import alarms, charts
from tests.report.outcomes import DATE

VALUES = st.floats(-1e12, 1e12)


def assert_boxes_fit(chart):
    assert chart.boxes
    for box in chart.boxes:
        assert -0.01 <= box.x <= box.x + box.width <= 100.01
        assert 0 <= box.y < box.y + box.height <= 100.01


@given(
    st.dictionaries(st.integers(0, 400), VALUES, min_size=2, max_size=30),
    st.none() | st.tuples(VALUES, VALUES),
    st.booleans(),
)
def test_any_days_fit_their_chart(values, usual, from_zero):
    days = {str(DATE + dt.timedelta(at)): value for at, value in values.items()}
    assert_boxes_fit(charts.by_day(days, "", str, usual, from_zero=from_zero))


def test_many_hours_are_charted_in_front_of_all_their_rows():
    alarm = Alarm("a", "missing", "", spread={f"{hour:02}:00": (hour, 40) for hour in range(20)})
    chart = alarms.hours_chart(alarm)
    assert_boxes_fit(chart)
    heights = [
        (box.style, box.height) for box in chart.boxes if box.title == "10:00: 10 of 40 rows"
    ]
    assert heights == [("usual", 100), ("flagged", 25)]


def test_a_small_change_of_a_large_number_is_still_seen():
    days = {"2013-02-07": 1013.0, "2013-02-08": 1003.0}
    usual, changed = charts.by_day(days, "", str, from_zero=False).boxes
    assert changed.y - usual.y > 90


@given(
    st.floats(-1e9, 1e12),
    st.sampled_from([0, 1e-9, 0.01, 3, 1e7]),
    st.lists(st.integers(0, 10**9), min_size=1, max_size=40),
)
def test_any_histogram_fits_its_chart(low, step, counts):
    edges = [low + step * at for at in range(len(counts) + 1)]
    assert_boxes_fit(
        charts.scores(Distribution(edges, counts, low, edges[-1], low, low, 0, low, 1))
    )
