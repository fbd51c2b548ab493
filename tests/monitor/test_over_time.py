"""Incidents that last, end, return or creep."""

import numpy as np
import pandas as pd
import pytest

from tests.monitor.support import date, ledger, shop, story

FAULTS = {
    "missing:price": lambda rows: rows.assign(price=rows["price"].mask(rows.index % 4 == 0)),
    "placeholder:grams": lambda rows: rows.assign(
        grams=rows["grams"].mask(rows.index % 9 == 0, -999)
    ),
    "format:contact": lambda rows: rows.assign(contact=rows["contact"].str.upper()),
    "duplicates": lambda rows: pd.concat([rows, rows.iloc[::8]]),
}


def scaled(factor):
    return lambda rows: rows.assign(price=(rows["price"] * factor).round(2))


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_stays_open_and_its_repair_is_no_alarm(name):
    days = story(shop, [28, 29, 35, 43, 44, 45], dict.fromkeys(range(28, 44), FAULTS[name]))
    found = [[(alarm.id, alarm.since) for alarm in alarms] for alarms in days]
    assert found == [[(name, str(date(28)))]] * 4 + [[], []]
    assert days[3][0].text.endswith(f"; since {date(28)}")


def test_a_fault_that_returns_alarms_again():
    edits = dict.fromkeys([15, 16, 17, 28], FAULTS["missing:price"])
    assert [(a.id, a.since) for a in story(shop, [28], edits)[0]] == [
        ("missing:price", str(date(28)))
    ]


def test_a_lasting_change_of_level_alarms_once():
    days = story(shop, range(28, 38), dict.fromkeys(range(28, 38), scaled(1.6)))
    assert [[alarm.kind for alarm in alarms] for alarms in days] == [["level"]] + [[]] * 9


def test_a_slow_drift_is_named_as_drift():
    edits = {28 + day: scaled(1 + 0.025 * (day + 1)) for day in range(20)}
    days = story(shop, [41, 47], edits)
    assert [[alarm.id for alarm in alarms] for alarms in days] == [["drift:price"]] * 2


def test_an_entity_that_is_put_right_is_no_new_alarm():
    def halved(rows):
        return rows.assign(paid=np.where(rows.index == 20, rows["paid"] // 2, rows["paid"]))

    days = story(ledger, [28, 29, 30], {28: halved, 29: halved})
    assert [[alarm.id for alarm in alarms] for alarms in days] == [
        ["entity:paid[account=Account Ce]"],
        [],
        [],
    ]


def test_a_gross_fault_is_seen_with_one_day_of_history():
    (alarms,) = story(shop, [1], {1: lambda rows: rows.assign(contact=None)})
    assert [alarm.id for alarm in alarms] == ["missing:contact"]


def test_sensitivity_moves_the_line():
    def alarming(sensitivity, factor):
        return bool(story(shop, [16], {16: scaled(factor)}, sensitivity)[0])

    assert [alarming(level, 1.11) for level in ("normal", "high")] == [False, True]
    assert [alarming(level, 1.2) for level in ("low", "normal")] == [False, True]


@pytest.mark.parametrize(("value", "kind"), [(None, "missing"), (2500.0, "unit")])
def test_a_feed_of_one_row_a_day_is_watched(value, kind):
    def total(number):
        return pd.DataFrame(
            {"price": [round(shop(number)["price"].mean() + 4, 2)], "n": [number % 3]}
        )

    days = story(total, [27, 28], {28: lambda rows: rows.assign(price=pd.array([value], float))})
    assert [[alarm.kind for alarm in alarms] for alarms in days] == [[], [kind]]


def sensors(number):
    """Three sites, whose gauge drops out for hours on about every other day."""
    random = np.random.default_rng(number)
    hours = pd.date_range(date(number), periods=24, freq="h")
    rows = pd.DataFrame({"at": np.tile(hours, 3), "site": np.repeat(["A", "B", "C"], 24)})
    is_lost = random.random(72) < random.choice([0, 0, 0.1, 0.25, 0.4])
    gauge = np.where(is_lost, np.nan, random.normal(1000, 5, 72).round(1))
    return rows.assign(gauge=gauge, degrees=random.integers(10, 50, 72))


def test_a_silent_gauge_alarms_where_it_often_drops_out():
    silent = {30: lambda rows: rows.assign(gauge=rows.gauge.where(rows.site != "B"))}
    *before, (alarm,) = story(sensors, range(20, 31), silent)
    assert not any(before)
    assert alarm.text.startswith("gauge is missing in all 24 rows where site = B")


def test_rows_that_a_stuck_column_made_alike_are_no_second_alarm():
    def narrow(number):
        return sensors(number).drop(columns="gauge")

    cut = {30: lambda rows: rows.assign(at=rows["at"].dt.floor("D"))}
    ((alarm,),) = story(narrow, [30], cut)
    assert alarm.columns == ["at"] and alarm.kind in ("stuck", "precision")
