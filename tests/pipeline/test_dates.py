import datetime as dt

import pytest

from avf.errors import SettingError
from avf.options import Options
from avf_pipeline.settings import Dataset
from avf_pipeline.stages.resolve import resolve
from avf_pipeline.stages.wait import ready
from tests.pipeline.support import day

NEW_YORK = Dataset(
    name="a", source="{date}", store="s", options=Options(timezone="America/New_York")
)
NOW = dt.datetime.fromisoformat("2024-03-10T03:00Z")


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, [8]),  # It is still the 9th in New York.
        ({"date": "2024-03-02", "logical_date": NOW}, [2]),
        ({"date": "2024-03-02", "to": "2024-03-04"}, [2, 3, 4]),
        ({"partition_key": "2024-03-05T00:00:00"}, [5]),
        ({"logical_date": dt.datetime.fromisoformat("2024-03-05T00:00Z")}, [5]),
        ({"logical_date": dt.datetime.fromisoformat("2024-03-05T23:00-05:00")}, [5]),
        ({"logical_date": NOW - dt.timedelta(seconds=40)}, [8]),
    ],
)
def test_the_day_is_resolved(given, expected):
    assert resolve(NEW_YORK, NOW, **given) == [day(number) for number in expected]


def test_a_bare_date_is_that_day_even_when_the_run_is_dated_alike():
    midnight = dt.datetime.fromisoformat("2024-03-05T00:00Z")
    assert resolve(NEW_YORK, midnight, logical_date=midnight) == [day(5)]


def test_with_no_date_an_ended_data_set_runs_its_last_day():
    assert resolve(NEW_YORK.model_copy(update={"last_day": day(2)}), NOW) == [day(2)]


@pytest.mark.parametrize(
    "given",
    [
        {"date": "3/4/2024"},
        {"date": "0001-01-01"},
        {"to": "2024-03-01"},
        {"date": "2024-03-02", "to": "2024-03-01"},
        {"date": "2000-01-01", "to": "2024-03-01"},
    ],
)
def test_a_wrong_date_is_refused(given):
    with pytest.raises(SettingError):
        resolve(NEW_YORK, NOW, **given)


def test_a_run_waits_for_its_marker_until_the_deadline(project):
    project.set(marker="in/{date}/_SUCCESS", run_at="02:00", wait_hours=3, timezone="Asia/Tokyo")
    early, late = (dt.datetime.fromisoformat(f"2024-03-02T{at}+09:00") for at in ("04:59", "05:00"))
    project.put(1)
    assert not ready(project.dataset, [day(1)], early)
    assert ready(project.dataset, [day(1)], late)
    assert project.run(1).status == "no_data"
    project.put(1, "", "_SUCCESS")
    assert ready(project.dataset, [day(1)], early)
    assert project.run(1).rows.scored == 200


@pytest.mark.airflow
@pytest.mark.parametrize("zone", ["America/Los_Angeles", "UTC", "Pacific/Kiritimati"])
class TestTimetable:
    @staticmethod
    def runs(zone, earliest=None, latest=None, catchup=False, last_day=None):
        from airflow.timetables.base import TimeRestriction

        from avf_pipeline.airflow.timetable import DailyData

        timetable = DailyData.deserialize(DailyData(zone, dt.time(2, 30), last_day).serialize())
        limits, last = TimeRestriction(earliest, latest, catchup), None
        while run := timetable.next_dagrun_info(
            last_automated_data_interval=last, restriction=limits
        ):
            yield run
            last = run.data_interval

    def test_a_backfill_has_both_of_its_ends_across_a_clock_change(self, zone):
        dataset = NEW_YORK.model_copy(update={"options": Options(timezone=zone)})
        first, last = (dt.datetime.combine(day(n), dt.time(), dt.UTC) for n in (8, 11))
        runs = self.runs(zone, first, last, catchup=True)
        days = [resolve(dataset, run.run_after, logical_date=run.logical_date) for run in runs]
        assert days == [[day(8)], [day(9)], [day(10)], [day(11)]]

    def test_a_scheduled_run_is_for_the_day_that_just_ended(self, zone):
        dataset = NEW_YORK.model_copy(update={"options": Options(timezone=zone)})
        runs = self.runs(zone)
        latest, coming = next(runs), next(runs)
        assert latest.run_after <= dt.datetime.now(dt.UTC) < coming.run_after
        (resolved,) = resolve(dataset, coming.run_after, logical_date=coming.logical_date)
        assert resolved == coming.run_after.astimezone(dataset.zone).date() - dt.timedelta(1)

    def test_an_ended_data_set_is_not_scheduled(self, zone):
        assert not list(self.runs(zone, last_day=day(1)))
