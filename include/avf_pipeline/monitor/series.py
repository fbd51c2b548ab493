"""A measure over the days of a window, ending with the day that is judged."""

import datetime as dt
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from avf_pipeline.monitor.profile.segments import Segment

Unit = Literal["share", "rows", "number"]


@dataclass(frozen=True)
class Rule:
    """What a measure must do to alarm."""

    score: float
    """The least distance from the expected value, in deviations."""
    step: float
    """The least distance that matters, on the measure's stabilised scale."""
    segment_step: float = np.inf
    """The same within a segment, where small groups of rows often move together."""
    gross_step: float = np.inf
    """The least distance that counts while there are too few days."""
    routine_steps: tuple[float, float] | None = None
    """For the day and for a segment, where most days have some of it. Then it comes in bursts."""
    margin: float = 2.0
    """Today must score this many times what the family's second worst past episode did."""
    clearance: float = 0.0
    """The least distance beyond the past days' range."""
    all_is_enough: bool = False
    """All of a fair number of rows alarm, however much a small share swings."""
    signs: tuple[int, ...] = (1,)
    fault: bool = True
    """A fault stays open until it ends. Anything else is a change, and alarms once."""


@dataclass(frozen=True)
class Member:
    """Which of a family's measures: that of one segment, or of one value or shape."""

    segment: Segment = ()
    value: str | None = None


@dataclass(frozen=True)
class Family:
    """Measures of one kind in one column, which learn one threshold together.

    Each array has a row for each day and a column for each member. NaN is unknown.
    """

    measure: str
    column: str | None
    members: list[Member]
    values: np.ndarray
    """As a person reads them."""
    scaled: np.ndarray
    """On a scale where a deviation does not depend on the level."""
    noise: np.ndarray
    """The deviation that chance alone gives, on that scale."""
    unit: Unit = "share"
    rows: np.ndarray | None = None
    """Today's, for each member, where the noise does not tell them."""
    is_routine: bool = False
    """Most past days have some such rows."""

    @classmethod
    def of_shares(
        cls,
        measure: str,
        column: str | None,
        members: list[Member],
        counts: np.ndarray,
        totals: np.ndarray,
    ) -> "Family":
        counts, totals = (each.reshape(len(each), -1) for each in (counts, totals))
        totals = np.where(totals > 0, totals, np.nan) + np.zeros(counts.shape)
        shares = (counts / totals).clip(0, 1)
        # However few a day's rows are, all of them changing is news.
        noise = 0.5 / totals.clip(4) ** 0.5
        return cls(measure, column, members, shares, np.arcsin(shares**0.5), noise)


@dataclass
class Signal:
    """A measure that is out of its usual range. Signals with one cause become one alarm."""

    measure: str
    column: str | None
    member: Member
    sign: int
    score: float
    fault: bool
    values: np.ndarray
    """By day."""
    start: int
    """The index of the first day that it was out of range."""
    expected: float
    usual: tuple[float, float]
    unit: Unit = "share"
    weight: float = 0.0
    """The distance times the root of the rows. It is highest in the segment of the cause."""
    details: dict = field(default_factory=dict)

    @property
    def today(self) -> float:
        return float(self.values[-1])

    @property
    def is_new(self) -> bool:
        return self.start == len(self.values) - 1

    @property
    def alarms(self) -> bool:
        return self.fault or self.is_new


@dataclass(frozen=True)
class Window:
    dates: list[dt.date]
    """Ascending. The last is the day that is judged."""
    strictness: float = 1.0
    """Multiplies every threshold."""
    min_days: int = 7
    """With fewer days to go by, only gross departures count."""

    def peers(self) -> np.ndarray:
        """For each day, whether each other day falls on its weekday."""
        weekdays = np.array([date.weekday() for date in self.dates])
        return (weekdays[:, None] == weekdays) & ~np.eye(len(weekdays), dtype=bool)


def quantile(values: np.ndarray, share: float = 0.5) -> np.ndarray:
    """Down the first axis, passing over NaN. NumPy's own is far slower on many short columns."""
    ordered = np.sort(values, axis=0)
    position = (np.count_nonzero(~np.isnan(values), axis=0) - 1).clip(0) * share
    ends = np.stack([np.floor(position), np.ceil(position)]).astype(np.intp)
    low, high = np.take_along_axis(ordered, ends, axis=0)
    return low + (high - low) * (position % 1)


def same_weekday(past: np.ndarray, peers: np.ndarray) -> np.ndarray:
    """For each day of the window, the median of the other `past` days that fall on its weekday."""
    peers = peers[:, : len(past)]
    most = max(1, int(peers.sum(axis=1).max()))
    days = np.argsort(~peers, axis=1, kind="stable")[:, :most].T
    is_peer = np.take_along_axis(peers.T, days, axis=0)
    return quantile(np.where(is_peer[:, :, None], past[days], np.nan))
