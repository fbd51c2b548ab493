"""Model-made incidents. Each breaks one day, and says which alarm would name it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from avf.results import Alarm
from benchmarks.incidents.feeds import Feed

Edit = Callable[[pd.DataFrame], pd.DataFrame]
Where = Callable[[pd.DataFrame], np.ndarray | pd.Series]


@dataclass(frozen=True)
class Fault:
    name: str
    edit: Edit
    kinds: str
    """The kinds of alarm that would be a true statement of it."""
    column: str | None = None
    values: tuple[str, ...] = ()
    """Of its segment."""
    of_the_day_before: bool = False
    """The edit is given yesterday's rows in place of today's."""

    def is_named_by(self, alarm: Alarm) -> bool:
        return (
            alarm.kind in self.kinds.split()
            and self.column in (None, *alarm.columns)
            and all(value in alarm.text for value in self.values)
        )


def at_random(share: float) -> Where:
    return lambda rows: np.random.default_rng(len(rows)).permutation(len(rows)) < share * len(rows)


def having(*conditions: tuple[str, str]) -> Where:
    return lambda rows: np.all([rows[name] == value for name, value in conditions], axis=0)


def setting(name: str, where: Where, value: object) -> Edit:
    """`value` may be a function of the column."""

    def edit(rows: pd.DataFrame) -> pd.DataFrame:
        column = rows[name].astype(float) if rows[name].dtype.kind == "i" else rows[name]
        return rows.assign(
            **{name: column.mask(where(rows), value(column) if callable(value) else value)}
        )

    return edit


def dropping(where: Where) -> Edit:
    return lambda rows: rows[~where(rows)]


def repeating(where: Where) -> Edit:
    return lambda rows: pd.concat([rows, rows[where(rows)]])


ALL = at_random(1)


def faults_of(feed: Feed) -> list[Fault]:
    has_hours = feed.rows[feed.time].dt.hour.nunique() > 1
    by_kind = {"log": _of_a_log, "sensor": _of_a_sensor, "snapshot": _of_a_snapshot}[feed.kind]
    return [*_of_any(feed), *by_kind(feed), *(_of_hours(feed) if has_hours else ())]


def _of_any(feed: Feed) -> Iterator[Fault]:
    first, second = feed.numbers
    swapped = {first: second, second: first}
    yield Fault("loaded twice", repeating(ALL), "duplicates")
    yield Fault("yesterday's file", lambda rows: rows, "stale", of_the_day_before=True)
    yield Fault("columns swapped", lambda rows: rows.rename(columns=swapped), "swap", first)
    yield Fault("column gone", lambda rows: rows.drop(columns=second), "columns", second)
    yield Fault("column empty", setting(first, ALL, np.nan), "missing", first)
    yield Fault("in hundredths", setting(first, ALL, lambda x: x * 100), "unit level", first)
    yield Fault("sign flipped", setting(first, ALL, lambda x: -x), "sign", first)
    yield Fault("all zero", setting(first, ALL, 0), "zero", first)
    yield Fault("a fifth -9999", setting(first, at_random(0.2), -9999), "placeholder", first)
    yield Fault("one huge number", setting(second, at_random(1e-9), 7e11), "extreme entity", second)


def _of_hours(feed: Feed) -> Iterator[Fault]:
    def between(first: int, last: int) -> Where:
        return lambda rows: rows[feed.time].dt.hour.between(first, last)

    time, late = feed.time, pd.Timedelta(hours=4)
    yield Fault("ends at noon", dropping(between(12, 23)), "missing_hours", time)
    yield Fault("four hours lost", dropping(between(11, 14)), "missing_hours", time)
    yield Fault("four hours early", setting(time, ALL, lambda t: t - late), "time_shift", time)
    yield Fault(
        "times cut to dates",
        setting(time, ALL, lambda t: t.dt.normalize()),
        "precision stuck",
        time,
    )
    yield Fault(
        "a tenth last year",
        setting(time, at_random(0.1), lambda t: t - pd.Timedelta(days=365)),
        "outside_day",
        time,
    )


def _of_a_log(feed: Feed) -> Iterator[Fault]:
    (first, second), category, (by, value) = feed.numbers, feed.category, feed.segment
    inside, few = having(feed.segment), at_random(0.06)
    yield Fault("some rows twice", repeating(few), "duplicates")
    yield Fault(
        "ids reused",
        setting("event", at_random(0.1), lambda ids: ids.shift(1).bfill()),
        "repeated_ids",
        "event",
    )
    yield Fault(
        "ids lose their prefix",
        setting("event", ALL, lambda ids: "x" + ids.str[3:]),
        "format",
        "event",
    )
    yield Fault(
        "addresses in capitals",
        setting("contact", at_random(0.2), lambda t: t.str.upper()),
        "format",
        "contact",
    )
    yield Fault(
        "addresses cut short", setting("contact", ALL, lambda t: t.str[:14]), "format", "contact"
    )
    yield Fault("some addresses lost", setting("contact", few, None), "missing", "contact")
    yield Fault("some undefined", setting(category, few, "undefined"), "placeholder", category)
    yield Fault(
        "category respelt", setting(category, ALL, lambda t: t.str.swapcase()), "format", category
    )
    yield Fault("some zero", setting(first, at_random(0.1), 0), "zero", first)
    yield Fault("some negative", setting(first, few, lambda x: -x), "sign", first)
    yield Fault("a third at a default", setting(first, at_random(0.33), 12.34), "mix stuck", first)
    yield Fault(
        "some in 1900",
        setting(feed.time, few, pd.Timestamp("1900-01-01")),
        "placeholder",
        feed.time,
    )
    yield Fault("segment gone", dropping(inside), "vanished", by, (value,))
    yield Fault("segment empty", setting(second, inside, np.nan), "missing", second, (value,))
    yield Fault(
        "segment in hundredths",
        setting(first, inside, lambda x: x * 100),
        "unit level",
        first,
        (value,),
    )
    yield Fault(
        "segment's format",
        setting("event", inside, lambda ids: ids.str.lower()),
        "format",
        "event",
        (value,),
    )
    if feed.second:
        both = having(feed.segment, feed.second)
        yield Fault("pair zero", setting(first, both, 0), "zero", first, (value, feed.second[1]))
    if feed.steady:
        yield Fault("30% of rows lost", dropping(at_random(0.3)), "volume")
        yield Fault(
            "a quarter more", setting(first, ALL, lambda x: (x * 1.25).round()), "level", first
        )


def _of_a_sensor(feed: Feed) -> Iterator[Fault]:
    first, second = feed.numbers
    one, values = (having(feed.segment), feed.segment[1:]) if feed.segment else (ALL, ())
    yield Fault("stuck", setting(first, one, lambda x: x.dropna().iloc[0]), "stuck", first, values)
    yield Fault("silent", setting(second, one, np.nan), "missing", second, values)
    yield Fault("in tenths", setting(second, one, lambda x: x / 10), "unit level", second, values)
    yield Fault("rounded", setting(first, ALL, lambda x: x.round()), "precision", first)
    if feed.segment:
        yield Fault("station gone", dropping(one), "vanished", feed.segment[0], values)


def _of_a_snapshot(feed: Feed) -> Iterator[Fault]:
    (first, second), one, name = feed.numbers, having(feed.segment), feed.segment[1:]
    tomorrow = setting(feed.time, ALL, lambda t: t + pd.Timedelta(days=1))
    yield Fault("not refreshed", tomorrow, "stale", of_the_day_before=True)
    yield Fault("entity gone", dropping(one), "entity", values=name)
    yield Fault("entity twice", repeating(one), "entity", values=name)
    yield Fault("entity times ten", setting(first, one, lambda x: x * 10), "entity", first, name)
    yield Fault("entity to a third", setting(first, one, lambda x: x / 3), "entity", first, name)
    yield Fault("entity zero", setting(second, one, 0), "entity", second, name)
    yield Fault("entity empty", setting(first, one, np.nan), "entity", first, name)
