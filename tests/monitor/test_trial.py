"""The incident trial of `benchmarks/incidents`, on small seeded feeds."""

from functools import cache

import pandas as pd
import pytest

from benchmarks.incidents.faults import faults_of
from benchmarks.incidents.feeds import Feed
from benchmarks.incidents.monitors import Product
from tests.monitor.support import date, ledger, shop

TODAY = 30
FEEDS = {
    shop: Feed(
        "log", shop(0), "at", ("price", "grams"), ("region", "Isles"), ("channel", "web"), "product"
    ),
    ledger: Feed("snapshot", ledger(0), "day", ("paid", "refunded"), ("account", "Account Bc")),
}
FAULTS = [(feed, fault) for feed, parts in FEEDS.items() for fault in faults_of(parts)]


@cache
def monitor(feed):
    return Product({date(number): feed(number) for number in range(TODAY + 10)})


@pytest.mark.parametrize("feed", FEEDS)
def test_untouched_days_are_quiet_from_the_second_on(feed):
    days = range(1, TODAY + 10)
    alarms = [a.text for n in days for a in monitor(feed).alarms(date(n), feed(n), untouched=True)]
    assert alarms == []


@pytest.mark.parametrize(
    ("feed", "fault"), FAULTS, ids=[f"{f.__name__} {x.name}" for f, x in FAULTS]
)
def test_an_incident_is_one_alarm_that_names_it(feed, fault):
    alarms = monitor(feed).alarms(date(TODAY), fault.edit(feed(TODAY - fault.of_the_day_before)))
    assert [fault.is_named_by(alarm) for alarm in alarms] == [True], [a.text for a in alarms]


def test_two_incidents_are_two_alarms():
    rows = shop(TODAY).assign(contact=None)
    alarms = monitor(shop).alarms(date(TODAY), pd.concat([rows, rows.iloc[::10]]))
    assert [alarm.id for alarm in alarms] == ["duplicates", "missing:contact"]


def test_an_alarm_gives_its_segment_and_both_figures():
    rows = shop(TODAY)
    isles = rows["region"] == "Isles"
    (alarm,) = monitor(shop).alarms(date(TODAY), rows.assign(grams=rows["grams"].mask(isles)))
    assert (
        alarm.text == f"grams is missing in all {isles.sum()} rows where region = Isles; usually 0%"
    )
    assert (alarm.id, alarm.segment) == ("missing:grams[region=Isles]", {"region": "Isles"})
    assert (alarm.rows, alarm.of, alarm.since) == (isles.sum(), isles.sum(), str(date(TODAY)))
    assert list(alarm.values.values()) == [0] * 28 + [1]
