"""Which days a DAG run is for."""

import datetime as dt
from collections.abc import Callable
from contextlib import suppress

from avf.errors import SettingError
from avf_pipeline.settings import Dataset

DAY = dt.timedelta(1)
MAX_DAYS = 3660
FORM_TIME = dt.timedelta(hours=1)
"""Airflow's form offers the present moment as the logical date, which names no finished day."""


def resolve(
    dataset: Dataset,
    run_after: dt.datetime,
    *,
    date: str | None = None,
    to: str | None = None,
    partition_key: str | None = None,
    logical_date: dt.datetime | None = None,
    data_interval: tuple[dt.datetime | None, dt.datetime | None] = (None, None),
) -> list[dt.date]:
    """The dates asked for; else the partition's; else the logical date's; else yesterday.

    A data interval that starts at the logical date adds each later day that is due by its end.
    """
    if date:
        first, last = _parse("date", date), _parse("to", to or date)
    elif to:
        raise SettingError("to: give date too, as the first day of the range")
    elif partition_key:
        first = last = _parse("partition key", partition_key.partition("T")[0])
    elif logical_date and logical_date.astimezone(dt.UTC).time() == dt.time():
        # The timetable's dates and bare ones. In the Americas that is still the evening before.
        first = last = logical_date.astimezone(dt.UTC).date()
        start, end = data_interval
        if end and start == logical_date:
            last = max(first, last_due(dataset.due, end))
        if dataset.layout == "undated":  # What it held on the earlier days is gone.
            first = last
    elif logical_date and abs(run_after - logical_date) > FORM_TIME:
        first = last = logical_date.astimezone(dataset.zone).date()
    else:
        today = run_after.astimezone(dataset.zone).date()
        day = today if dataset.layout == "undated" else today - DAY
        first = last = min(day, dataset.last_day or day)
    refuse_future(dataset, max(first, last))
    return days_between(first, last)


def refuse_future(dataset: Dataset, day: dt.date) -> None:
    today = dt.datetime.now(dataset.zone).date()
    if day > today:
        raise SettingError(f"{day} is in the future: today is {today} in {dataset.timezone}")


def last_due(due: Callable[[dt.date], dt.datetime], moment: dt.datetime) -> dt.date:
    """The latest day whose data is due by that moment."""
    day = dt.date(*moment.utctimetuple()[:3])
    while due(day).timestamp() > moment.timestamp():
        day -= DAY
    return day


def days_between(first: dt.date, last: dt.date) -> list[dt.date]:
    count = (last - first).days + 1
    if count < 1:
        raise SettingError(f"to: {last} is before the first day, {first}")
    if count > MAX_DAYS:
        raise SettingError(f"to: one run takes at most {MAX_DAYS:,} days, not {count:,}")
    return [first + dt.timedelta(offset) for offset in range(count)]


def _parse(name: str, text: str) -> dt.date:
    with suppress(ValueError):
        if 1000 <= (day := dt.date.fromisoformat(text.strip())).year < 9999:
            return day
    raise SettingError(f"{name}: {text!r} is not a date such as 2013-02-08")
