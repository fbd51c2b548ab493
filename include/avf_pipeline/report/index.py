"""The morning view: every data set on one line, the most urgent first, each with its calendar."""

import calendar
import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple, Self
from zoneinfo import ZoneInfo

from avf_pipeline.report.links import is_single_file

if TYPE_CHECKING:
    from avf_pipeline.settings import Dataset

URGENT = ("failed", "invalid", "review", "no_data")
"""The statuses that need attention, most urgent first."""
TIME_TO_RUN = dt.timedelta(hours=1)
"""How long after a day falls due it counts as late."""
RECENT_DAYS = 14
DAY = dt.timedelta(1)


@dataclass(frozen=True)
class DayEntry:
    date: dt.date
    status: str
    headline: str
    href: str
    stale: bool = False
    """What it was made from changed after it was scored."""
    edition: str = ""
    """The name of its current edition's folder."""
    answered: str = ""
    """As in "answered by ann", where an analyst has dealt with all that it asked to review."""


@dataclass(frozen=True)
class Schedule:
    """When a data set's days are expected."""

    daily: bool
    timezone: str
    run_at: dt.time
    last_day: dt.date | None = None

    @classmethod
    def of(cls, dataset: "Dataset") -> Self:
        return cls(dataset.schedule == "daily", dataset.timezone, dataset.run_at, dataset.last_day)

    def late_from(self, day: dt.date) -> dt.datetime | None:
        """When the report of `day` becomes late. None if none is expected."""
        if not self.daily or day > (self.last_day or day):
            return None
        return dt.datetime.combine(day + DAY, self.run_at, ZoneInfo(self.timezone)) + TIME_TO_RUN


class Month(NamedTuple):
    name: str
    blanks: int
    """Weekdays before the 1st, from Monday."""
    days: list[DayEntry | None]


class DatasetLine:
    """A data set that has published at least one day."""

    def __init__(self, name: str, days: Sequence[DayEntry], schedule: Schedule | None) -> None:
        self.name = name
        self.days = {day.date: day for day in sorted(days, key=lambda day: day.date)}
        self.latest = self.days[max(self.days)]
        self.next_day = self.latest.date + DAY
        self.late_from = schedule.late_from(self.next_day) if schedule else None
        self.recent = [
            self.days.get(self.latest.date - back * DAY) for back in reversed(range(RECENT_DAYS))
        ]
        self.recent_trouble = [day for day in self.recent[:-1] if day and day.status in URGENT]

    def is_late(self, now: dt.datetime) -> bool:
        return self.late_from is not None and self.late_from <= now

    def had_trouble(self) -> bool:
        return bool(self.recent_trouble or self.latest.stale or self.latest.answered)

    def months(self) -> list[Month]:
        """Those with a report, oldest first."""
        months = []
        for first, _ in groupby(self.days, lambda date: date.replace(day=1)):
            blanks, length = calendar.monthrange(first.year, first.month)
            days = [self.days.get(first + number * DAY) for number in range(length)]
            months.append(Month(f"{first:%B %Y}", blanks, days))
        return months


def render_index(
    datasets: Mapping[str, Sequence[DayEntry]],
    faults: Mapping[str, str] | None = None,
    schedules: Mapping[str, Schedule] | None = None,
    now: dt.datetime | None = None,
) -> str:
    """`faults` says, by data set, why its days could not be listed."""
    from avf_pipeline.report import templating

    schedules, now = schedules or {}, now or dt.datetime.now(dt.UTC)
    groups: dict[str, list[DatasetLine]] = {"urgent": [], "late": [], "rest": [], "files": []}
    for name in sorted(filter(datasets.__getitem__, datasets)):
        line = DatasetLine(name, datasets[name], schedules.get(name))
        if is_single_file(name) and name not in schedules:
            groups["files"].append(line)
        elif line.latest.status in URGENT and not line.latest.answered:
            groups["urgent"].append(line)
        else:
            groups["late" if line.is_late(now) else "rest"].append(line)
    groups["urgent"].sort(key=lambda line: URGENT.index(line.latest.status))
    groups["rest"].sort(key=lambda line: not line.had_trouble())
    groups["files"].sort(key=lambda line: (line.latest.date, line.latest.edition), reverse=True)

    unpublished = sorted(name for name, days in datasets.items() if not days)
    on_request = [name for name in unpublished if name in schedules and not schedules[name].daily]
    return templating.render(
        "index.html",
        ("base", "index"),
        ("theme", "index"),
        **groups,
        not_run=[name for name in unpublished if name not in on_request],
        on_request=on_request,
        faults=faults or {},
        now=now,
    )
