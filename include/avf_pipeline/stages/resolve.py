"""Which days a DAG run is for."""

import datetime as dt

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
    elif logical_date and abs(run_after - logical_date) > FORM_TIME:
        day = _day_of(logical_date, dataset)
    else:
        day = run_after.astimezone(dataset.zone).date() - dt.timedelta(1)
    return [min(day, dataset.last_day or day)]


def days_between(first: dt.date, last: dt.date) -> list[dt.date]:
    count = (last - first).days + 1
    if count < 1:
        raise SettingError(f"to: {last} is before the first day, {first}")
    if count > MAX_DAYS:
        raise SettingError(f"to: one run takes at most {MAX_DAYS:,} days, not {count:,}")
    return [first + dt.timedelta(offset) for offset in range(count)]


def _day_of(moment: dt.datetime, dataset: Dataset) -> dt.date:
    # A bare date reaches Airflow as midnight UTC, which is still the day before in the Americas.
    utc = moment.astimezone(dt.UTC)
    return utc.date() if utc.time() == dt.time() else moment.astimezone(dataset.zone).date()


def _parse(name: str, text: str) -> dt.date:
    try:
        return dt.date.fromisoformat(text.strip())
    except ValueError:
        raise SettingError(f"{name}: {text!r} is not a date such as 2013-02-08") from None
