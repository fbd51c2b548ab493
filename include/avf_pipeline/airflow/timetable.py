"""One run for each day of a data set, when that day is due in its own time zone.

Airflow's own timetables each fall short. With a cron at any hour but midnight UTC, a backfill
leaves out its last day; and the asset events of a partitioned DAG trigger no ordinary DAG.
"""

import datetime as dt
from typing import Any, Self
from zoneinfo import ZoneInfo

import pendulum
from airflow.timetables.base import DagRunInfo, DataInterval, TimeRestriction, Timetable

DAY = dt.timedelta(1)


class DailyData(Timetable):
    """A run's logical date is its day at midnight UTC, as Airflow reads a bare date."""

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
        not_before = []
        if last_automated_data_interval:
            not_before.append(_utc_date(last_automated_data_interval.start) + DAY)
        if restriction.earliest:
            not_before.append(_utc_date(restriction.earliest))
        if not (restriction.catchup and not_before):
            not_before.append(self._last_due(pendulum.now("UTC")))
        day = max(not_before)
        if day > (self.last_day or day) or (
            restriction.latest and day > _utc_date(restriction.latest)
        ):
            return None
        return DagRunInfo.interval(pendulum.datetime(day.year, day.month, day.day), self._due(day))

    def _due(self, day: dt.date) -> pendulum.DateTime:
        local = dt.datetime.combine(day + DAY, self.run_at, ZoneInfo(self.timezone))
        return pendulum.instance(local.astimezone(dt.UTC))

    def _last_due(self, now: pendulum.DateTime) -> dt.date:
        day = _utc_date(now)
        while self._due(day) > now:
            day -= DAY
        return day


def _utc_date(moment: dt.datetime) -> dt.date:
    return dt.date(*moment.utctimetuple()[:3])
