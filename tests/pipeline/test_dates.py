import datetime as dt
from zoneinfo import ZoneInfo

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
        {"date": str(dt.date.today() + dt.timedelta(2))},
        {"date": str(dt.date.today()), "to": str(dt.date.today() + dt.timedelta(9))},
        {"logical_date": dt.datetime.fromisoformat("2931-01-01T00:00Z")},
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
    def runs(zone, earliest=None, latest=None, catchup=False, last_day=None, last=None):
        from airflow.timetables.base import TimeRestriction

        from avf_pipeline.airflow.timetable import DailyData

        timetable = DailyData.deserialize(DailyData(zone, dt.time(2, 30), last_day).serialize())
        limits = TimeRestriction(earliest, latest, catchup)
        while run := timetable.next_dagrun_info(
            last_automated_data_interval=last, restriction=limits
        ):
            yield run
            last = run.data_interval

    @staticmethod
    def days(zone, run, source="{date}"):
        keys = {"options": Options(timezone=zone), "run_at": dt.time(2, 30), "source": source}
        given = {"logical_date": run.logical_date, "data_interval": run.data_interval}
        return resolve(NEW_YORK.model_copy(update=keys), run.run_after, **given)

    def after_a_pause(self, zone, days, **keys):
        """The last day that is due, and the runs that follow one made that many days before."""
        (yesterday,) = self.days(zone, next(self.runs(zone)))
        before = dt.datetime.combine(yesterday - dt.timedelta(days), dt.time(), dt.UTC)
        (last,) = self.runs(zone, before, before, catchup=True)
        return yesterday, self.runs(zone, last=last.data_interval, **keys)

    @pytest.mark.parametrize("end", [dt.time(), dt.time(23, 59), dt.time.max])
    def test_a_backfill_has_just_its_days_from_any_browser(self, zone, end):
        browsers = ["UTC", "America/New_York", "Europe/Stockholm", "Asia/Kathmandu", zone]
        for browser in map(ZoneInfo, [*browsers, "Pacific/Auckland", "Pacific/Honolulu"]):
            if (zone, browser.key) == ("Pacific/Kiritimati", "Pacific/Honolulu"):
                continue  # Their clocks read alike, a day apart.
            for first, last in [(8, 11), (29, 39), (239, 249), (299, 299)]:  # Clocks change.
                start = dt.datetime.combine(day(first), dt.time(), browser).astimezone(dt.UTC)
                until = dt.datetime.combine(day(last), end, browser).astimezone(dt.UTC)
                runs = self.runs(zone, start, until, catchup=True)
                expected = [[day(number)] for number in range(first, last + 1)]
                assert [self.days(zone, run) for run in runs] == expected, browser

    @pytest.mark.parametrize(("pause", "taken"), [(1, 1), (4, 4), (14, 14), (200, 14)])
    def test_the_next_run_takes_in_the_days_that_were_missed(self, zone, pause, taken):
        yesterday, runs = self.after_a_pause(zone, pause)
        catching_up, coming = next(runs), next(runs)
        expected = [yesterday - dt.timedelta(back) for back in reversed(range(taken))]
        assert self.days(zone, catching_up) == expected
        assert self.days(zone, catching_up, source="undated.csv") == [yesterday]
        assert coming.logical_date.date() == yesterday + dt.timedelta(1)
        assert catching_up.run_after <= dt.datetime.now(dt.UTC) < coming.run_after

    def test_a_data_set_that_ended_in_the_pause_gets_its_last_days(self, zone):
        ended = self.after_a_pause(zone, 5)[0] - dt.timedelta(3)
        (run,) = self.after_a_pause(zone, 5, last_day=ended)[1]
        assert self.days(zone, run) == [ended - dt.timedelta(1), ended]

    def test_a_scheduled_run_is_for_the_day_that_just_ended(self, zone):
        runs = self.runs(zone)
        latest, coming = next(runs), next(runs)
        assert latest.run_after <= dt.datetime.now(dt.UTC) < coming.run_after
        today = latest.run_after.astimezone(ZoneInfo(zone)).date()
        assert self.days(zone, latest) == [today - dt.timedelta(1)]

    def test_an_ended_data_set_is_not_scheduled(self, zone):
        assert not list(self.runs(zone, last_day=day(1)))
