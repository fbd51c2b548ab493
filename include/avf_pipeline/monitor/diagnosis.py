"""Causes that show only in several measures together: swapped columns, and shifted times."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from avf_pipeline.monitor.profile.columns import ColumnProfile
from avf_pipeline.monitor.profiles import Profiles
from avf_pipeline.monitor.series import Signal

CLEAR_MOVE = 2.5
"""A mean time that moves alone must pass its threshold so many times."""
MOST_SWAPPED = 20
SWAPPED = 0.4
"""Two columns are swapped if crossing them leaves under this share of their distance from usual."""


def swaps(signals: list[Signal], profiles: Profiles) -> list[Signal]:
    """Two columns that each look as the other used to. The likeliest pairs come first."""
    now, strongest, found = profiles.today.columns, dict[str, Signal](), []
    for signal in sorted(signals, key=lambda signal: (signal.start, -signal.score)):
        if signal.column in now and not signal.member.segment:
            strongest.setdefault(str(signal.column), signal)
    for name, signal in list(strongest.items())[:MOST_SWAPPED]:
        before = profiles.days[signal.start - 1].columns
        for other in before.keys() & now.keys() - {name} if name in before else ():
            apart = _distance(now[name], before[name]) + _distance(now[other], before[other])
            crossed = _distance(now[name], before[other]) + _distance(now[other], before[name])
            # An emptied column looks like any other that happened to be empty the day before.
            is_plain = apart > 1 and now[name].shapes and now[other].shapes
            if crossed < SWAPPED * apart and (other in strongest or is_plain):
                columns = [each for each in now if each in (name, other)]
                swap = replace(signal, measure="swap", column=columns[0], fault=True, sign=1)
                swap.details = {"columns": columns, "shown": signal}
                found.append((crossed / apart, columns, swap))
    return [swap for *_, swap in sorted(found, key=lambda each: each[:2])]


def with_time_shifts(signals: list[Signal], profiles: Profiles) -> Iterator[Signal]:
    """The mean time also moves with missing hours or one large batch. A shift moves both ends."""
    of_the_day = [s for s in signals if not s.member.segment]
    for signal in signals:
        others = {s.measure for s in of_the_day if s.column == signal.column and s is not signal}
        if signal.measure != "clock":
            yield signal
        elif not signal.member.segment and _both_ends_moved(signal, profiles):
            if others.isdisjoint({"precision", "commonest"}):
                yield replace(signal, measure="time_shift")
        elif not others and signal.score >= CLEAR_MOVE:
            yield replace(signal, measure="time_shift", fault=bool(signal.member.segment))


def _both_ends_moved(signal: Signal, profiles: Profiles) -> bool:
    *past, today = (day.extremes if day else None for day in profiles.column(str(signal.column)))
    usual = [ends for ends in past[: signal.start] if ends]
    if not (today and usual):
        return False
    moves = np.subtract(today, np.median(usual, axis=0))
    return bool((moves / (signal.today - signal.expected)).min() >= 0.5)


def _distance(one: ColumnProfile, other: ColumnProfile) -> float:
    """From 0, for columns that look alike, to about 3."""
    if one.kind != other.kind:
        return 3
    size = min(2, abs(one.mean_size - other.mean_size))
    values = _unlikeness(one.values, other.values) if one.kind == "text" else 0
    return size + _unlikeness(one.shapes, other.shapes) / 2 + values


def _unlikeness(first: dict[str, int], second: dict[str, int]) -> float:
    """The share of rows that would have to change to make two counts alike."""
    totals = [max(1, sum(counts.values())) for counts in (first, second)]
    return 1 - sum(min(n / totals[0], second.get(key, 0) / totals[1]) for key, n in first.items())
