"""Which days a DAG run is for."""

import datetime as dt
from contextlib import suppress

from avf.errors import SettingError
from avf_pipeline.settings import Dataset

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
) -> list[dt.date]:
    """The date asked for; else the partition's; else the logical date's; else yesterday."""
    if date:
        return days_between(_parse("date", date), _parse("to", to or date))
    if to:
        raise SettingError("to: give date too, as the first day of the range")
    if partition_key:
        day = _parse("partition key", partition_key.partition("T")[0])
    elif logical_date and logical_date.astimezone(dt.UTC).time() == dt.time():
        # The timetable's dates and bare ones. In the Americas that is still the evening before.
        day = logical_date.astimezone(dt.UTC).date()
    elif logical_date and abs(run_after - logical_date) > FORM_TIME:
        day = logical_date.astimezone(dataset.zone).date()
    else:
        today = run_after.astimezone(dataset.zone).date()
        day = today if dataset.layout == "undated" else today - dt.timedelta(1)
        day = min(day, dataset.last_day or day)
    return [day]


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
