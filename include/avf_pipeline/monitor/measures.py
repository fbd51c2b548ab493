"""The measures that a window's profiles give, and the rule by which each alarms."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from avf_pipeline.monitor.profile import Profile
from avf_pipeline.monitor.profile.cells import NUMBER_SHAPES, TIME_SHAPES
from avf_pipeline.monitor.profile.columns import ColumnProfile
from avf_pipeline.monitor.series import Family, Member, Rule, quantile

BOTH = (1, -1)
NEVER = np.inf
RULES = {
    "volume": Rule(5, 0.15, gross_step=2.3, signs=BOTH, fault=False),
    "rejected": Rule(1.5, 0.0005, gross_step=0.0005),
    "duplicates": Rule(4, 0.04, gross_step=0.2),
    "stale": Rule(4, 0.4, gross_step=0.9),
    "stale_values": Rule(4, 0.6, gross_step=0.9),
    "absent": Rule(4, 0.5, gross_step=0.5),
    "added": Rule(4, 0.5, gross_step=0.5, fault=False),
    "repeated_ids": Rule(4, 0.04, gross_step=0.2),
    "returning_ids": Rule(5, 0.15),
    "new_values": Rule(6, 0.4, fault=False),
    "missing_hours": Rule(5, 0.2),
    "missing": Rule(5, 0.04, 0.45, gross_step=0.6),
    "placeholder": Rule(3.4, 0.06, 0.6, gross_step=0.2),
    "zero": Rule(5, 0.08, 0.6, gross_step=1.2),
    "negative": Rule(5, 0.05, 0.5, gross_step=0.8),
    "positive": Rule(5, 0.05, 0.5, gross_step=0.8),
    "outside": Rule(4, 0.05, 0.4, gross_step=0.3),
    "shape": Rule(5, 0.08, gross_step=0.5),
    "precision": Rule(7, 0.3, gross_step=1.2),
    "odd_shape": Rule(5, NEVER, 0.6),
    "whole": Rule(6, NEVER, 0.8, signs=BOTH),
    "commonest": Rule(5, 0.45, 0.7, gross_step=1.1),
    "level": Rule(8, 0.1, 0.45, gross_step=2.0, signs=BOTH, fault=False),
    "length": Rule(8, 0.15, 0.3, signs=BOTH),
    "clock": Rule(6, 0.75, 2.5, signs=BOTH),
    "highest": Rule(6, 2.0, gross_step=5.0, clearance=1.6, fault=False),
    "lowest": Rule(6, 2.0, gross_step=5.0, clearance=1.6, fault=False),
    "value": Rule(8, 0.15, signs=BOTH, fault=False),
    "vanished": Rule(6.5, 1.5, clearance=1.4, signs=(-1,), fault=False),
}
ONE = [Member()]
PRECISIONS = {*NUMBER_SHAPES, *TIME_SHAPES}
FEW_CODES = 12
STEADY_IDS = 0.005
"""A column whose values repeat in fewer of its rows than this identifies them."""


@dataclass(frozen=True)
class Profiles:
    """Those of a window's days, oldest first."""

    days: list[Profile]

    @property
    def today(self) -> Profile:
        return self.days[-1]

    @cached_property
    def positions(self) -> list[np.ndarray]:
        """For each day, where it has each of today's segments, or -1."""
        segments = self.today.segments
        return [np.array([day.segment_index.get(s, -1) for s in segments]) for day in self.days]

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.aligned([day.sizes for day in self.days])

    def aligned(self, arrays: list[np.ndarray | float]) -> np.ndarray:
        """Each day's figures by segment, in the order of today's segments."""
        table = np.empty((len(self.days), len(self.today.segments)))
        for row, array, at in zip(table, arrays, self.positions, strict=True):
            row[:] = np.where(
                at >= 0, array[at] if isinstance(array, np.ndarray) else array, np.nan
            )
        return table

    def column(self, name: str) -> list[ColumnProfile | None]:
        return [day.columns.get(name) for day in self.days]


def of_the_load(profiles: Profiles, dated: bool) -> Iterator[Family]:
    days = profiles.days
    rows, rejected = np.array([[day.rows, day.rejected] for day in days], float).T
    if dated:
        yield Family(
            "volume", None, ONE, rows[:, None], np.log(rows)[:, None], rows[:, None] ** -0.5, "rows"
        )
    yield Family.of_shares("rejected", None, ONE, rejected, rows + rejected)
    repeats = [(day.row_sketch.repeats, day.row_sketch.rows) for day in days]
    yield _shares("duplicates", None, repeats)
    for measure, name in (("stale", "row_sketch"), ("stale_values", "timeless_sketch")):
        sketches = [getattr(day, name) for day in days]
        yield _shares(measure, None, [(0, 0), *(b.shared_with(a) for a, b in pairwise(sketches))])
    for name in dict.fromkeys(name for day in days for name in day.columns):
        had = np.array([[name in day.columns] for day in days], float)
        if not had.all():
            measure, values = ("added", had) if had[-1, 0] else ("absent", 1 - had)
            yield Family(measure, name, ONE, values, values, np.full(had.shape, 0.01))


def of_a_column(profiles: Profiles, name: str) -> Iterator[Family]:
    columns = profiles.column(name)
    kind = profiles.today.columns[name].kind
    # Digits may be read as numbers one day and as text the next, and then have other measures.
    alike = [column if column and column.kind == kind else None for column in columns]

    def sums(statistic: str, days: list[ColumnProfile | None]) -> np.ndarray:
        return profiles.aligned([day.sums.get(statistic, 0.0) if day else np.nan for day in days])

    def by_segment(measure: str, counts: np.ndarray, totals: np.ndarray) -> Iterator[Family]:
        if counts[-1].any() or measure == "whole":
            yield from _by_depth(profiles, Family.of_shares(measure, name, [], counts, totals))

    missing = sums("missing", columns)
    filled = profiles.sizes - missing
    yield from by_segment("missing", missing, profiles.sizes)
    if kind == "empty":
        return
    yield from by_segment("placeholder", sums("placeholder", columns), profiles.sizes)
    yield from by_segment("commonest", sums("commonest", columns), filled)
    # The shapes and lengths of a few categories move with their mix.
    is_category = kind == "text" and _is_category(columns[:-1])
    if not is_category:
        yield from by_segment("odd_shape", _odd_shapes(sums("odd_shape", alike), filled), filled)
    yield from _shapes(name, columns, filled[:, 0], is_category)
    yield from _values(profiles, name, columns)
    yield from _ids(name, alike)
    if kind == "time":
        yield from by_segment("outside", sums("outside", alike), filled)
        yield from _hours(name, alike)
    if kind == "number":
        zero, negative = sums("zero", alike), sums("negative", alike)
        yield from by_segment("zero", zero, filled)
        yield from by_segment("negative", negative, filled)
        if quantile(negative[:-1, :1] / filled[:-1, :1].clip(1))[0] > 0.5:
            yield from by_segment("positive", filled - zero - negative, filled)
        yield from by_segment("whole", sums("whole", alike) - zero, filled - zero)
        yield from _extremes(name, alike)

    if is_category:
        return
    sized = sums("sized", alike)
    means = np.where(sized > 0, sums("mean", alike), np.nan)
    deviation = quantile(np.where(sized > 0, sums("deviation", alike), np.nan)[:-1])
    noise = np.fmax(deviation / np.sqrt(sized.clip(1)), 1e-3)
    measure = {"number": "level", "text": "length", "time": "clock"}[kind]
    values = means if kind == "time" else np.exp(means)
    yield from _by_depth(
        profiles, Family(measure, name, [], values, means, noise, "number", sized[-1])
    )


def _by_depth(profiles: Profiles, family: Family) -> Iterator[Family]:
    """One family for the whole day, one for single values and one for pairs."""
    segments = profiles.today.segments
    depths = np.array([-1 if family.column in dict(s) else len(s) for s in segments])
    for depth in range(3):
        if len(at := np.flatnonzero(depths == depth)):
            yield replace(
                family,
                members=[Member(segments[index]) for index in at],
                values=family.values[:, at],
                scaled=family.scaled[:, at],
                noise=family.noise[:, at],
                rows=None if family.rows is None else family.rows[at],
            )


def _shares(measure: str, column: str | None, counts: list[tuple[int, int]]) -> Family:
    return Family.of_shares(measure, column, ONE, *np.array(counts, float).T)


def _is_category(columns: list[ColumnProfile | None]) -> bool:
    """Few values, each of many rows."""
    repeats = [
        c.lists_all_values and sum(c.values.values()) >= 2 * c.distinct for c in columns if c
    ]
    return 2 * sum(repeats) > len(repeats)


def _odd_shapes(counts: np.ndarray, filled: np.ndarray) -> np.ndarray:
    """Unknown on a day without one prevailing shape, where which is commonest is chance."""
    return np.where(counts[:, :1] <= 0.4 * filled[:, :1], counts, np.nan)


def _table(days: list[dict[str, int] | None], keys: list[str]) -> np.ndarray:
    return np.array([[np.nan if day is None else day.get(key, 0) for key in keys] for day in days])


def _shapes(
    name: str, columns: list[ColumnProfile | None], filled: np.ndarray, is_category: bool
) -> Iterator[Family]:
    """Among numbers or times a shape is a precision, which wavers more than a format does."""
    today, days = columns[-1], [column.shapes if column else None for column in columns]
    assert today
    for measure in ("shape", "precision"):
        shapes = [s for s in today.shapes if (s in PRECISIONS) == (measure == "precision")]
        if is_category:
            early = _table(days[: max(1, len(days) // 4)], shapes)
            shapes = [
                s for s, seen in zip(shapes, (early > 0).mean(axis=0), strict=True) if seen < 0.5
            ]
        if shapes:
            members = [Member(value=shape) for shape in shapes]
            yield Family.of_shares(measure, name, members, _table(days, shapes), filled)


def _values(profiles: Profiles, name: str, columns: list[ColumnProfile | None]) -> Iterator[Family]:
    today, days, sampled = (
        columns[-1],
        [c.values if c else None for c in columns],
        profiles.sizes[:, :1],
    )
    assert today
    known = [day for day in days[:-1] if day]
    gone = {value for day in known[:1] + known[-1:] for value in day} - set(today.values)
    values = [*today.values, *(sorted(gone) if today.lists_all_values else [])]
    if not values or today.kind == "time":
        return
    members, counts = [Member(value=value) for value in values], _table(days, values)
    yield Family.of_shares("value", name, members, counts, sampled)
    if today.lists_all_values and gone:
        rows = counts * np.array([[day.rows] for day in profiles.days]) / sampled
        yield Family(
            "vanished", name, members, rows, counts**0.5, np.full(counts.shape, 0.5), "rows"
        )
    is_amount = today.kind == "number" and (
        set(today.shapes) != {"9"} or today.distinct > FEW_CODES
    )
    if all(c.lists_all_values for c in columns if c) and len(known) > 1 and not is_amount:
        # Each day against the others, so that a column where new values are routine stays quiet.
        seen_on = Counter(value for day in known for value in day)
        new = [
            sum(n for value, n in day.items() if seen_on[value] <= (day is not days[-1]))
            if day
            else np.nan
            for day in days
        ]
        yield Family.of_shares("new_values", name, ONE, np.array(new, float), sampled)


def _ids(name: str, columns: list[ColumnProfile | None]) -> Iterator[Family]:
    sketches = [column.sketch if column else None for column in columns]
    if not sketches[-1]:
        return
    repeats = _shares(
        "repeated_ids", name, [(s.repeats, s.rows) if s else (0, 0) for s in sketches]
    )
    shared = [(0, 0), *(b.shared_with(a) if a and b else (0, 0) for a, b in pairwise(sketches))]
    if quantile(repeats.values[:-1], 0.25)[0] <= STEADY_IDS:
        yield repeats
        returning = _shares("returning_ids", name, shared)
        if quantile(returning.values[:-1], 0.25)[0] <= STEADY_IDS:
            yield returning
    yield _shares("new_values", name, [(total - count, total) for count, total in shared])


def usual_hours(columns: list[ColumnProfile | None]) -> np.ndarray | None:
    """The share of a usual day's rows in each hour."""
    past = np.array([c.hours / c.hours.sum() for c in columns[:-1] if c and c.hours is not None])
    return np.median(past, axis=0) if len(past) else None


def _hours(name: str, columns: list[ColumnProfile | None]) -> Iterator[Family]:
    if (usual := usual_hours(columns)) is None:
        return
    hours = np.array(
        [np.full(24, np.nan) if c is None or c.hours is None else c.hours for c in columns]
    )
    rows = hours.sum(axis=1)
    empty = (hours <= 0.05 * usual * rows[:, None]) @ usual
    yield Family.of_shares("missing_hours", name, ONE, empty * rows, rows)


def _extremes(name: str, columns: list[ColumnProfile | None]) -> Iterator[Family]:
    """How far the ends lie from the usual middle, as a logarithm."""
    table = np.array(
        [(*c.extremes, c.median) if c and c.extremes else (np.nan,) * 3 for c in columns]
    )
    table[~np.isfinite(table)] = np.nan
    low, high, middle = quantile(table[:-1])
    if high > low:
        for measure, ends, sign in (("lowest", table[:, :1], -1), ("highest", table[:, 1:2], 1)):
            reach = np.log(np.maximum(sign * (ends - middle) / (high - low), 0.5))
            yield Family(measure, name, ONE, ends, reach, np.full(ends.shape, 0.1), "number")
