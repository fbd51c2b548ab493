"""Every measure of a day that is out of its usual range."""

import math
from collections.abc import Iterator

import numpy as np

from avf.counting.roles import forced_categorical, names_things
from avf.options import Options
from avf_pipeline.monitor.calendar import follows_calendar
from avf_pipeline.monitor.departures import departures
from avf_pipeline.monitor.drift import drifts
from avf_pipeline.monitor.entities import Snapshot
from avf_pipeline.monitor.measures import RULES, Profiles, of_a_column, of_the_load
from avf_pipeline.monitor.series import Family, Signal, Window

OF_ANY_COLUMN = {"missing", "placeholder"}
OF_A_MASKED_COLUMN = {"missing", "shape", "repeated_ids", "returning_ids", "level"}
OF_AMOUNTS = {"level", "highest", "lowest"}
OF_A_DATED_DAY = {"outside", "clock", "missing_hours"}
MANY_VALUES = 50
UNIT_RATIO = 8
VANISHED = 0.15


def find_signals(
    profiles: Profiles, window: Window, options: Options, snapshot: Snapshot | None, dated: bool
) -> list[Signal]:
    signals = [
        signal
        for family in of_the_load(profiles, dated)
        for signal in departures(family, RULES[family.measure], window)
    ]
    for name in profiles.today.columns:
        for family in _watched(profiles, name, window, options, dated):
            signals += departures(family, RULES[family.measure], window)
            grows = snapshot and name in snapshot.changes and snapshot.changes[name].cumulative
            if family.measure == "level" and not family.members[0].segment and not grows:
                signals += drifts(family, window)
    if snapshot:
        hidden = {*options.sensitive, *options.ignore}
        signals += [signal for signal in snapshot.signals(window) if signal.column not in hidden]
    for signal in signals:
        if signal.measure == "level" and abs(math.log(signal.today / signal.expected)) > math.log(
            UNIT_RATIO
        ):
            signal.measure, signal.fault = "unit", True
    return [s for s in signals if s.measure != "vanished" or _has_vanished(s, profiles)]


def _has_vanished(signal: Signal, profiles: Profiles) -> bool:
    """Nearly all of a value's rows are lost, and far more of them than of the others."""
    usual_rows = np.median([day.rows for day in profiles.days[: signal.start]])
    left = signal.today / max(signal.expected, 1)
    return bool(left <= min(VANISHED, profiles.today.rows / usual_rows / 2))


def _watched(
    profiles: Profiles, name: str, window: Window, options: Options, dated: bool
) -> Iterator[Family]:
    columns = profiles.column(name)
    if not any(columns[:-1]):
        return
    is_calendar = follows_calendar(
        name, window.dates, [c.values if c else {} for c in columns], profiles.sizes[:, 0]
    )
    is_code = name in options.id or names_things(name) or forced_categorical(name, options)
    has_many = np.median([column.distinct for column in columns if column]) >= MANY_VALUES
    for family in of_a_column(profiles, name):
        measure = family.measure
        if name in options.sensitive:
            # Nothing that could tell a row's value, or how often one of few values occurs.
            if measure not in OF_A_MASKED_COLUMN or (measure != "missing" and not has_many):
                continue
            if family.members[0].segment:
                continue
        if (
            (
                is_calendar
                and profiles.today.columns[name].kind != "time"
                and measure not in OF_ANY_COLUMN
            )
            or (is_code and measure in OF_AMOUNTS)
            or (not dated and measure in OF_A_DATED_DAY)
            or (name in options.ignore and not RULES[measure].fault and measure != "missing_hours")
        ):
            continue
        yield family
