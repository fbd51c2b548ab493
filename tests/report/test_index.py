import datetime as dt
import re
from dataclasses import replace

import pytest

from avf_pipeline.report import DayEntry, Schedule, render_index
from tests.report.outcomes import DATE

AT_SIX = Schedule(True, "America/New_York", dt.time(6))
LATE_FROM = dt.datetime(2013, 2, 10, 12, tzinfo=dt.UTC)
"""9 February is due at 06:00 the next morning in New York, and gets an hour to run."""


def days(*statuses, stale=False):
    """One day for each status, ending on DATE."""
    return [
        DayEntry(DATE - dt.timedelta(back), status, f"<b>{status}</b>", "a.html", stale)
        for back, status in enumerate(reversed(statuses))
    ]


def groups(page):
    parts = re.split(r'<(?:section|details) class="card[^>]* id="(\w+)"', page)[1:]
    names = (re.findall(r'class="name"[^>]*><b>(.*?)</b>', part) for part in parts[1::2])
    return dict(zip(parts[::2], names, strict=True))


def test_data_sets_come_in_order_of_urgency_and_single_files_apart():
    datasets = {
        "a-calm": days("ok"),
        "b-calm-again": days("review", "ok"),
        "dealt-with": [replace(*days("review"), answered="answered by ann")],
        "file-typo": days("no_data"),
        "learning": days("learning"),
        "new": [],
        "on-request": [],
        "overdue": days("ok"),
        "stormy": days("ok", "review"),
        "z-broken": days("failed"),
    }
    schedules = {"overdue": AT_SIX, "new": AT_SIX, "on-request": Schedule(False, "UTC", dt.time())}
    page = render_index(datasets, {"remote": "the bucket is gone"}, schedules, LATE_FROM)
    assert groups(page) == {
        "urgent": ["remote", "z-broken", "stormy"],
        "late": ["overdue", "new"],
        "rest": ["b-calm-again", "dealt-with", "a-calm", "learning"],
        "files": ["file-typo"],
    }
    assert "answered by ann" in page
    assert "not run yet: on-request" in page
    assert "<b>review</b>" not in page


@pytest.mark.parametrize(
    ("schedule", "now", "late"),
    [
        (AT_SIX, LATE_FROM - dt.timedelta(seconds=1), False),
        (AT_SIX, LATE_FROM, True),
        (Schedule(True, "UTC", dt.time(), last_day=DATE), LATE_FROM, False),
        (Schedule(False, "UTC", dt.time()), LATE_FROM, False),
    ],
    ids=["just in time", "late", "ended", "manual"],
)
def test_a_data_set_is_late_only_once_its_next_day_is_due(schedule, now, late):
    page = render_index({"a": days("ok")}, schedules={"a": schedule}, now=now)
    assert groups(page)["late"] == ["a"] * late


def test_the_calendar_marks_each_day():
    page = render_index({"a": days("failed", *["closed"] * 7, "review", stale=True)})
    marked = re.findall(r'<a class="([\w ]+)" href="[^"]+" title=".*?">(\d+)<', page)
    assert [marked[0], marked[-1]] == [("failed stale", "31"), ("review stale", "8")]


@pytest.mark.browser
def test_a_stored_page_finds_out_that_a_data_set_has_become_late(show):
    datasets = {"stopped": days("ok"), "manual": days("ok")}
    written = LATE_FROM - dt.timedelta(1)
    page = show(render_index(datasets, schedules={"stopped": AT_SIX}, now=written))
    assert page.locator("#late .name b").all_inner_texts() == ["stopped"]
    assert page.locator("#late .status:visible").all_inner_texts() == ["Late"]
    assert page.locator("#rest .name b").all_inner_texts() == ["manual"]
    assert page.is_hidden("#urgent")
