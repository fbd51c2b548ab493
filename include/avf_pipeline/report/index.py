"""The calendar of every data set's days."""

import calendar
import datetime
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from avf_pipeline.report.wording import STATUS_LABELS


@dataclass(frozen=True)
class DayEntry:
    date: datetime.date | str
    status: str
    headline: str
    href: str
    stale: bool = False
    """A day of its baseline was revised after it was scored."""


@dataclass(frozen=True)
class _Month:
    name: str
    blanks: int
    """Weekdays before the 1st, from Monday."""
    days: list[DayEntry | None]


@dataclass(frozen=True)
class _Calendar:
    name: str
    days: list[DayEntry]
    """Newest first, like the months."""
    months: list[_Month]
    counts: dict[str, int]


def render_index(
    datasets: Mapping[str, Sequence[DayEntry]], faults: Mapping[str, str] | None = None
) -> str:
    """`faults` says, by data set, why its days could not be listed."""
    from avf_pipeline.report import templating

    calendars = [_calendar(name, days) for name, days in sorted(datasets.items()) if days]
    return templating.render(
        "index.html",
        ("base", "calendar"),
        (),
        calendars=sorted(calendars, key=lambda one: one.days[0].status == "ok"),
        unpublished=sorted(name for name, days in datasets.items() if not days),
        faults=faults or {},
    )


def _calendar(name: str, entries: Sequence[DayEntry]) -> _Calendar:
    days = {datetime.date.fromisoformat(str(entry.date)): entry for entry in entries}
    dates = sorted(days, reverse=True)
    months = []
    for first, _ in groupby(dates, lambda date: date.replace(day=1)):
        blanks, length = calendar.monthrange(first.year, first.month)
        cells = [days.get(first.replace(day=number)) for number in range(1, length + 1)]
        months.append(_Month(f"{first:%B %Y}", blanks, cells))
    counts = Counter(entry.status for entry in entries)
    in_order = {status: counts[status] for status in STATUS_LABELS if counts[status]}
    return _Calendar(name, [days[date] for date in dates], months, in_order)
