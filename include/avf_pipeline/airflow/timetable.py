"""One run for each day of a data set, when that day is due in its own time zone.

Airflow's own timetables each fall short. With a cron at any hour but midnight UTC, a backfill
leaves out its last day; and the asset events of a partitioned DAG trigger no ordinary DAG.
"""

import datetime as dt
from typing import Any, Self
from zoneinfo import ZoneInfo

import pendulum
from airflow.timetables.base import DagRunInfo, DataInterval, TimeRestriction, Timetable

from avf_pipeline.stages.resolve import DAY, last_due

MAX_CATCH_UP_DAYS = 14
"""The most days that one scheduled run takes in, after Airflow was down or the DAG paused."""
MAX_UTC_OFFSET = dt.timedelta(hours=13, minutes=45)
"""Zones span more than a day, so those further east are told from Hawaii only by `timezone`."""


class DailyData(Timetable):
    """A run's logical date is its day at midnight UTC, as Airflow reads a bare date.

    Its data interval ends when the day is due. A run that takes in missed days has the logical
    date of the first of them, and ends when the last is due.
    """

    def __init__(self, timezone: str, run_at: dt.time, last_day: dt.date | None = None) -> None:
        self.timezone, self.run_at, self.last_day = timezone, run_at, last_day
        self.description = f"At {run_at:%H:%M} {timezone}, for the day before"

    @property
    def summary(self) -> str:
        return f"Daily at {self.run_at:%H:%M} {self.timezone}"

    def serialize(self) -> dict[str, Any]:
        last_day = self.last_day and str(self.last_day)
        return {"timezone": self.timezone, "run_at": str(self.run_at), "last_day": last_day}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        last_day = data["last_day"] and dt.date.fromisoformat(data["last_day"])
        return cls(data["timezone"], dt.time.fromisoformat(data["run_at"]), last_day)

    def infer_manual_data_interval(self, *, run_after: pendulum.DateTime) -> DataInterval:
        return DataInterval.exact(run_after)

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        earliest, latest = self._days_meant(restriction)
        latest = min(latest, self.last_day or latest)
        due_now = last_due(self._due, pendulum.now("UTC"))
        if previous := last_automated_data_interval:
            first = max(_utc_date(previous.start), last_due(self._due, previous.end)) + DAY
        else:
            first = earliest if restriction.catchup and restriction.earliest else due_now
        first = last = max(first, earliest)
        if not restriction.catchup:
            first = max(first, due_now - (MAX_CATCH_UP_DAYS - 1) * DAY)
            last = max(first, min(due_now, latest))
        if first > latest:
            return None
        return DagRunInfo.interval(_midnight(first), self._due(last))

    def _due(self, day: dt.date) -> pendulum.DateTime:
        local = dt.datetime.combine(day + DAY, self.run_at, ZoneInfo(self.timezone))
        return pendulum.instance(local.astimezone(dt.UTC))

    def _days_meant(self, restriction: TimeRestriction) -> tuple[dt.date, dt.date]:
        """The first and last day of a backfill, on the calendar of whoever asked for it.

        Airflow's form sends the start of the first day and the end of the last on the browser's
        clock, as UTC. The start, being a midnight, tells that clock's offset.
        """
        start, end = restriction.earliest, restriction.latest
        first, offset = dt.date.min, dt.timedelta()
        if start:
            local = start.astimezone(ZoneInfo(self.timezone))
            first = _utc_date(start + MAX_UTC_OFFSET)
            if local.time() == dt.time():
                first = dt.date(local.year, local.month, local.day)
            offset = dt.timedelta(seconds=_midnight(first).timestamp() - start.timestamp())
        if not end:
            return first, dt.date.max
        # The clocks may have changed by an hour in between, so stay clear of midnight.
        is_end_of_day = end.minute % 15 == 14
        return first, _utc_date(end + offset + dt.timedelta(hours=-2 if is_end_of_day else 1))


def _midnight(day: dt.date) -> pendulum.DateTime:
    return pendulum.datetime(day.year, day.month, day.day)


def _utc_date(moment: dt.datetime) -> dt.date:
    return dt.date(*moment.utctimetuple()[:3])
