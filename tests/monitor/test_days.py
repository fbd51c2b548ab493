"""A day against the days before it."""

import datetime
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from avf import serial
from avf.counting.summary import Summary, summarize_day
from avf.options import Options
from avf.table.rows import Rows
from avf_pipeline.analysis import History, change_from_previous_day
from avf_pipeline.cli.generate import generate
from avf_pipeline.monitor.profile import Profile, profile_rows
from avf_pipeline.monitor.profile.cells import Clock
from avf_pipeline.settings.mutes import Mute
from tests.analysing import run

TODAY = datetime.date(2026, 3, 1)


def plain_day(date, rows=1000):
    return pa.concat_tables(generate("payments", rows, date.toordinal(), outliers=0))


def profiled(table, date):
    profile = profile_rows(Rows.from_table(table), Options(), Clock(date))
    return serial.loads(serial.dumps(profile), Profile)


@cache
def stored(make_day, date):
    table = make_day(date)
    summary = summarize_day(Rows.from_table(table), Options())
    return serial.loads(serial.dumps(summary), Summary), profiled(table, date)


def judged(table, make_day=plain_day, days=28, date=TODAY, **settings):
    past = {d: stored(make_day, d) for d in (date - datetime.timedelta(n + 1) for n in range(days))}
    summaries, profiles = ({day: both[at] for day, both in past.items()} for at in (0, 1))
    history = History(date, summaries, profiles | {date: profiled(table, date)})
    return run(table, history=history, **settings).analysis


def changed(table, name, change):
    values = change(table[name].to_pylist())
    return table.set_column(table.schema.get_field_index(name), name, pa.array(values))


def outage(date):
    table = plain_day(date)
    for name in ("country", "card"):
        table = changed(table, name, lambda values: [None] * 400 + values[400:])
    return table


def test_stationary_days_are_quiet():
    dates = [TODAY + datetime.timedelta(ahead) for ahead in range(10)]
    assert sum(judged(plain_day(date), date=date).verdict.review for date in dates) <= 1


def test_the_baseline_is_the_sum_of_its_days():
    days = [plain_day(TODAY - datetime.timedelta(back)) for back in range(1, 29)]
    today = plain_day(TODAY).select(["merchant", "country", "items"])
    direct = run(today, baseline=pa.concat_tables(days), method="avf").analysis
    analysis = judged(today, method="avf")
    assert analysis.baseline == "28 days from 2026-02-01 to 2026-02-28"
    assert analysis.ranked == direct.ranked
    assert change_from_previous_day(analysis)["rows"] == 0


def test_too_little_history_is_said():
    analysis = judged(plain_day(TODAY), days=3)
    assert analysis.baseline.startswith("itself: too little history")
    assert analysis.verdict.headline.startswith("Too little history")
    assert (analysis.verdict.learning, analysis.verdict.review) == (True, False)


def test_a_finding_is_new_and_then_recurs():
    def with_typo(date):
        typo = [f"channel_{date.day}x"] * (date >= datetime.date(2026, 2, 20))
        return changed(plain_day(date), "channel", lambda values: typo + values[len(typo) :])

    first, again = judged(with_typo(TODAY)), judged(with_typo(TODAY), with_typo)
    assert first.patterns[0].reason.startswith("channel = channel_1x: never seen")
    assert first.patterns[0].mute_ids == ["rare_value:channel=channel_1x"]
    assert (first.patterns[0].id, first.patterns[0].new) == ("rare_value:channel", True)
    known = next(pattern for pattern in again.patterns if pattern.id == "rare_value:channel")
    assert (again.verdict.review, known.new, known.first_seen) == (False, False, "2026-02-20")


def test_rows_with_one_cause_are_one_alarm():
    def usually_some_missing(date):
        table = plain_day(date)
        for name in ("country", "card"):
            table = changed(table, name, lambda values: [None] * 10 + values[10:])
        return table

    analysis = judged(outage(TODAY), usually_some_missing)
    assert analysis.verdict.reasons == [
        "country is missing in 400 of 1,000 rows (40%); usually 1% (also card)"
    ]
    assert analysis.verdict.alarms[0].columns == ["country", "card"]
    assert all("missing:country" in row.patterns for row in analysis.ranked if row.row < 400)


@pytest.mark.parametrize("pattern", ["missing:country", "missing:card", "surge:card"])
def test_a_mute_says_what_it_muted_until_it_expires(pattern):
    def mutes(expires):
        return [Mute(pattern=pattern, reason="known outage", expires=expires)]

    muted = judged(outage(TODAY), mutes=mutes(TODAY))
    assert not muted.verdict.review
    assert muted.verdict.headline.startswith("Muted (known outage): country is missing in 400")
    assert muted.flagged_rows >= 400
    assert judged(outage(TODAY), mutes=mutes(TODAY - datetime.timedelta(1))).verdict.review


@pytest.mark.parametrize("factor", [0.01, 2])
def test_numbers_that_moved_need_review(factor):
    table = changed(plain_day(TODAY), "amount", lambda values: np.array(values) * factor)
    assert "amount" in judged(table).verdict.headline


def test_volume_is_judged_by_weekday():
    def quiet_weekends(date):
        return plain_day(date, 300 if date.weekday() >= 5 else 1000)

    monday = TODAY + datetime.timedelta(1)
    assert not judged(plain_day(TODAY, 300), quiet_weekends).verdict.review
    low = judged(plain_day(monday, 300), quiet_weekends, date=monday).verdict
    assert low.headline == "300 rows received, 70% fewer than expected; usually 1,000"


def test_a_changed_schema_is_named_and_flags_no_rows():
    today = plain_day(TODAY).drop_columns("card").append_column("tier", pa.array(["a"] * 1000))
    analysis = judged(changed(today, "risk", lambda values: ["low"] * 1000))
    assert [alarm.id for alarm in analysis.verdict.alarms] == [
        "columns:card",
        "format:risk",
        "columns:tier",
    ]
    assert analysis.verdict.review
    assert analysis.flagged_rows < 10


def test_a_column_keeps_its_role_when_its_type_wavers():
    def wavering(date):
        table = plain_day(date)
        kind = [pa.int64(), pa.float64(), pa.string()][date.day % 3]
        table = table.set_column(4, "items", table["items"].cast(kind))
        return table.append_column("extra", pa.nulls(1000, kind))

    for date in (TODAY, TODAY + datetime.timedelta(1)):
        analysis = judged(wavering(date), wavering, date=date)
        assert (analysis.notices, analysis.verdict.review) == ([], False)
        assert analysis.columns[4].treatment == "by value: 8 values"


@pytest.mark.parametrize("name", ["amount", "items"])
def test_a_day_of_nothing_but_na_in_a_column_of_numbers_is_a_day_of_missing_ones(name):
    def days_with(blank):
        def make_day(date):
            table = plain_day(date)
            return changed(table, name, lambda _: [blank] * 1000) if date.day % 2 else table

        return make_day

    for date in (TODAY, TODAY + datetime.timedelta(1)):
        written, empty = (
            judged(make_day(date), make_day, date=date) for make_day in map(days_with, ["NA", None])
        )
        assert [alarm.kind for alarm in written.verdict.alarms] in ([], ["missing"])
        assert written.verdict.reasons == empty.verdict.reasons
        assert [row.score for row in written.ranked] == [row.score for row in empty.ranked]


def test_columns_that_follow_the_calendar_are_not_scored():
    def dated(date):
        clock = date.toordinal() * 86400 + np.random.default_rng(0).integers(0, 86400, 1000)
        table = plain_day(date).append_column("seconds", pa.array(clock))
        for name, value in {"month": date.month, "batch": f"b{date}"}.items():
            table = table.append_column(name, pa.repeat(value, 1000))
        return table

    analysis = judged(dated(TODAY), dated)
    assert [column.role for column in analysis.columns[-3:]] == ["skipped"] * 3
    assert not analysis.verdict.review


def test_one_wild_number_in_the_past_does_not_hide_the_next():
    def once_wild(date):
        wild = [1e7] * (date.day in (1, 10))
        return changed(plain_day(date), "amount", lambda values: wild + values[len(wild) :])

    today = once_wild(TODAY)
    assert pc.max(today["amount"]).as_py() == 1e7
    analysis = judged(today, once_wild, days=27)
    assert [(alarm.id, alarm.rows) for alarm in analysis.verdict.alarms] == [("extreme:amount", 1)]
