"""Every measure of a day that is out of its usual range."""

import math
from collections.abc import Iterator
from dataclasses import replace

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
OF_A_MASKED_COLUMN = {"missing", "shape", "loose_shape", "repeated_ids", "returning_ids", "level"}
OF_AMOUNTS = {"level", "highest", "lowest"}
OF_A_DATED_DAY = {"outside", "clock", "missing_hours"}
MANY_VALUES = 50
NEAR_A_POWER = 0.08
"""A level that moves by a power of ten, give or take this logarithm, is in another unit."""
STUCK = {False: 0.5, True: 0.9}
"""The share of the day, or of a segment, that one value must hold."""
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
    return [_renamed(signal) for signal in signals if _goes_far_enough(signal, profiles)]


def _renamed(signal: Signal) -> Signal:
    if signal.measure == "loose_shape":
        return replace(signal, measure="shape")
    if signal.measure == "level":
        power = math.log10(signal.today / signal.expected)
        if round(power) and abs(power - round(power)) < NEAR_A_POWER:
            return replace(signal, measure="unit", fault=True)
    return signal


def _goes_far_enough(signal: Signal, profiles: Profiles) -> bool:
    """Whether it goes as far as its name says: a stuck value fills the column, and so on."""
    if signal.measure == "commonest":
        return signal.today >= STUCK[bool(signal.member.segment)]
    if signal.measure == "length":
        return not 0 < signal.today - signal.expected < 1.1  # A counter has gained a digit.
    if signal.measure == "value" and signal.sign < 0:
        return bool(np.mean(signal.values[: signal.start] > 0) >= 0.9)
    return signal.measure != "vanished" or _has_vanished(signal, profiles)


def _has_vanished(signal: Signal, profiles: Profiles) -> bool:
    """Nearly all of a value's rows are lost, and far more of them than of the others."""
    usual_rows = np.median([day.rows for day in profiles.days[: signal.start]])
    left = signal.today / max(signal.expected, 1)
    return signal.usual[0] > 0 and bool(left <= min(VANISHED, profiles.today.rows / usual_rows / 2))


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
