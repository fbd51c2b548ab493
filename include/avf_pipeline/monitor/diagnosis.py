"""Causes that show only in several measures together: swapped columns, and shifted times."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from avf_pipeline.monitor.measures import Profiles, usual_hours
from avf_pipeline.monitor.profile.columns import ColumnProfile
from avf_pipeline.monitor.series import Member, Signal


def swaps(signals: list[Signal], profiles: Profiles) -> list[Signal]:
    """Two columns that each look as the other used to."""
    strongest: dict[str, Signal] = {}
    for signal in sorted(signals, key=lambda signal: (signal.start, -signal.score)):
        if signal.column in profiles.today.columns and not signal.member.segment:
            strongest.setdefault(str(signal.column), signal)
    swaps = []
    for name, signal in list(strongest.items())[:20]:
        before, now = profiles.days[signal.start - 1].columns, profiles.today.columns
        for other in before.keys() & now.keys() - {name} if name in before else ():
            apart = _distance(now[name], before[name]) + _distance(now[other], before[other])
            crossed = _distance(now[name], before[other]) + _distance(now[other], before[name])
            if crossed < 0.4 * apart:
                columns = [each for each in now if each in (name, other)]
                swaps.append(
                    (
                        crossed / apart,
                        replace(
                            signal,
                            measure="swap",
                            column=columns[0],
                            fault=True,
                            member=Member(),
                            details={"columns": columns, "shown": signal},
                        ),
                    )
                )
    return [
        swap for _, swap in sorted(swaps, key=lambda pair: (pair[0], pair[1].details["columns"]))
    ]


def _distance(one: ColumnProfile, other: ColumnProfile) -> float:
    """From 0, for columns that look alike, to about 3."""
    if one.kind != other.kind:
        return 3

    def unlike(first: dict[str, int], second: dict[str, int]) -> float:
        totals = [max(1, sum(counts.values())) for counts in (first, second)]
        return 1 - sum(
            min(n / totals[0], second.get(key, 0) / totals[1]) for key, n in first.items()
        )

    means = [
        float(column.sums["mean"][0]) if "mean" in column.sums else 0 for column in (one, other)
    ]
    size = min(2, abs(means[0] - means[1]))
    return (
        size
        + unlike(one.shapes, other.shapes) / 2
        + unlike(one.values, other.values) * (one.kind == "text")
    )


def with_time_shifts(signals: list[Signal], profiles: Profiles) -> Iterator[Signal]:
    """The mean time also moves with missing hours or one large batch. A shift moves every hour."""
    for signal in signals:
        if signal.measure != "clock":
            yield signal
            continue
        columns = profiles.column(str(signal.column))
        usual, hours = (
            usual_hours(columns[: signal.start + 1]),
            profiles.today.columns[str(signal.column)].hours,
        )
        assert usual is not None and hours is not None
        # By the root of each hour's share, so that one crowded hour does not decide.
        usual, now = (np.sqrt(each / each.sum()) for each in (usual, hours))
        by = round(signal.today - signal.expected)
        shifted = min(
            np.linalg.norm(np.roll(usual, by + near) - now) for near in (-1, 0, 1) if by + near
        )
        spills = any(s.measure == "outside" and s.column == signal.column for s in signals)
        if spills or signal.member.segment or shifted < 0.6 * np.linalg.norm(usual - now):
            yield replace(signal, measure="time_shift")
