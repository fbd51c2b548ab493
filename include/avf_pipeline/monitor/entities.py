"""A snapshot has one row for each entity, and each entity is judged by its change since the day
before. It is known by a key whose values return from day to day."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from avf.options import ROW
from avf.results import MASK
from avf.table.chunks import TableChunk
from avf.table.values import as_numbers, as_text
from avf_pipeline.monitor.departures import departures
from avf_pipeline.monitor.profile import Profile
from avf_pipeline.monitor.profile.keys import KeyedRows
from avf_pipeline.monitor.profile.segments import Segment
from avf_pipeline.monitor.profile.sketches import row_hashes
from avf_pipeline.monitor.series import Family, Member, Rule, Signal, Window, quantile

RETURNING = 0.7
"""Of a day's keys, at least this share is usually there the day before."""
PERSISTENT = 0.25
"""A column persists where an entity's usual change is under this share of the entities' spread."""
LARGE = 0.75
RARE_FALLS = 0.03
LEAST_SCALE = 0.002
MOST_NAMED = 3
EVENTS = {
    "entity_gone": Rule(0.9, 0.5, fault=False),
    "entity_twice": Rule(0.9, 0.5),
    "entity_empty": Rule(0.9, 0.5),
}
UNCHANGED = Rule(4, 0.7)
JUMP = Rule(12, 0.02, fault=False)
LEAP = Rule(3, 0.2, fault=False)


@dataclass(frozen=True)
class Changes:
    """One column of every entity. Each array has a row for each day."""

    values: np.ndarray
    logs: np.ndarray
    """The change in the logarithm since the day before, less what all entities share."""
    scores: np.ndarray
    """That change, in the entity's own deviations."""
    persistent: bool
    cumulative: bool


@dataclass(frozen=True)
class Snapshot:
    key: list[str]
    days: list[KeyedRows | None]
    rows: np.ndarray
    """For each day and entity, its first row in that day's table, or -1."""
    copies: np.ndarray
    """For each day and entity, how many rows it has. NaN on a day without the key."""
    changes: dict[str, Changes]
    sensitive: tuple[str, ...]

    @classmethod
    def find(
        cls, profiles: list[Profile], window: Window, sensitive: tuple[str, ...]
    ) -> "Snapshot | None":
        days = [profile.keyed for profile in profiles]
        for key in days[-1].keys if days[-1] else []:
            with_key = [day if day and key in day.keys else None for day in days]
            if not any(with_key[:-1]):
                continue
            rows, copies = _align(with_key, key)
            present = copies[[day is not None for day in with_key]] > 0
            returned = (present[1:] & present[:-1]).sum(axis=1) / present[1:].sum(axis=1).clip(1)
            if np.median(returned) >= RETURNING:
                gaps = np.diff([date.toordinal() for date in window.dates], prepend=0)
                names = [n for n in days[-1].amounts if n not in key]  # type: ignore[union-attr]
                changes = {name: _changes(_numbers(with_key, rows, name), gaps) for name in names}
                return cls(key, with_key, rows, copies, changes, sensitive)
        return None

    def segment(self, entity: int) -> Segment:
        day = int(np.flatnonzero(self.rows[:, entity] >= 0)[-1])
        row = self.table(day).slice(self.rows[day, entity], 1)
        return tuple(
            (name, MASK if name in self.sensitive else as_text(row[name])[0].as_py() or "")
            for name in self.key
        )

    def row_numbers(self, entities: np.ndarray) -> np.ndarray:
        """Today's `avf_row` of entities that are there today."""
        return self.table(-1)[ROW].to_numpy()[self.rows[-1, entities]]

    def table(self, day: int) -> pa.Table:
        keyed = self.days[day]
        assert keyed
        return keyed.table

    def signals(self, window: Window) -> Iterator[Signal]:
        there = np.where(np.isnan(self.copies), np.nan, self.copies > 0)
        gone = _day_before(np.fmin.accumulate(there)) * (1 - there)
        found = list(self._events("entity_gone", None, gone, window))
        if self.changes and not found:
            # Small entities may come and go where large ones never do.
            sizes = np.nan_to_num(np.fmax.reduce(next(iter(self.changes.values())).values))
            large = sizes > np.quantile(sizes, LARGE)
            found = list(self._events("entity_gone", None, gone * large, window))
        yield from found
        yield from self._events("entity_twice", None, (self.copies - 1).clip(0, 1), window)
        for name, changes in self.changes.items():
            empty = np.isnan(changes.values) * there
            mostly_filled = np.nanmean(empty[: max(1, len(empty) // 3)], axis=0) == 0
            yield from self._events("entity_empty", name, empty * mostly_filled, window)
            yield from self._jumps(name, changes, window)
            steps = np.diff(changes.values, axis=0, prepend=np.nan)
            counts = (steps == 0).sum(axis=1), np.isfinite(steps).sum(axis=1)
            yield from departures(
                Family.of_shares("unchanged", name, [Member()], *counts), UNCHANGED, window
            )

    def _events(
        self, measure: str, column: str | None, happened: np.ndarray, window: Window
    ) -> Iterator[Signal]:
        """Where it seldom happens to any entity, once is enough."""
        counts = happened.sum(axis=1, keepdims=True)
        family = Family(
            measure, column, [Member()], counts, counts**0.5, np.ones(counts.shape), "rows"
        )
        for signal in departures(family, EVENTS[measure], window):
            self._name(signal, np.flatnonzero(happened[-1] > 0))
            yield signal

    def _jumps(self, name: str, changes: Changes, window: Window) -> Iterator[Signal]:
        """A jump is large for its entity, and a leap is large for any."""
        size = np.nan_to_num(np.abs(changes.logs))
        scores = np.nan_to_num(np.abs(changes.scores))
        counted = np.where(size >= JUMP.step, scores, 0)
        leaps = np.where(scores >= LEAP.score, size, 0)
        odd = np.zeros(size.shape[1], bool)
        for measure, least in ((counted, JUMP.score), (leaps, LEAP.step)):
            worst = np.sort(measure[1:-1].max(axis=1, initial=0))
            usual = worst[-min(len(worst), 3)] if len(worst) else 0
            caution = max(1, 7 / (len(worst) + 1))
            odd |= measure[-1] >= window.strictness * max(least * caution, 2 * usual)
        # Going back to where it was is a repair.
        for back in range(2, len(size)):
            undone = np.abs(np.nansum(changes.logs[-back:], axis=0)) < size[-1] / 4
            odd &= ~(undone & (size[-back] > size[-1] / 2))
        if odd.any():
            entities = np.flatnonzero(odd)[np.argsort(-scores[-1, odd], kind="stable")]
            steps = np.diff(changes.values[:, entities[0]], prepend=np.nan)
            low, high = usual_change(changes.values[:, entities[0]]) or (0.0, 0.0)
            signal = Signal(
                "entity_change",
                name,
                Member(),
                1,
                float(scores[-1, entities[0]]) / JUMP.score,
                False,
                steps,
                len(steps) - 1,
                (low + high) / 2,
                (low, high),
                "number",
                details={"values": changes.values[:, entities[0]]},
            )
            self._name(signal, entities)
            yield signal

    def _name(self, signal: Signal, entities: np.ndarray) -> None:
        signal.details |= {
            "entities": [self.segment(entity) for entity in entities[:MOST_NAMED]],
            "count": len(entities),
            "rows": self.row_numbers(entities[self.rows[-1, entities] >= 0]),
        }


def usual_change(values: np.ndarray) -> tuple[float, float] | None:
    """The range of most of one entity's daily changes before today's."""
    steps = np.diff(values[:-1])
    if not np.isfinite(steps).any():
        return None
    low, high = np.nanquantile(steps, [0.1, 0.9], method="nearest")
    return float(low), float(high)


def _align(days: list[KeyedRows | None], key: list[str]) -> tuple[np.ndarray, np.ndarray]:
    share = min(day.share for day in days if day)
    limit = np.uint64(min(2**64 - 1, int(share * 2**64)))
    hashes = [row_hashes(TableChunk(day.table), key) if day else None for day in days]
    entities = np.unique(np.concatenate([h[h <= limit] for h in hashes if h is not None]))
    rows = np.full((len(days), len(entities)), -1, np.int32)
    copies = np.full(rows.shape, np.nan, np.float32)
    for day, found in enumerate(hashes):
        if found is not None:
            kept = np.flatnonzero(found <= limit)[::-1]
            at = np.searchsorted(entities, found[kept])
            rows[day, at], copies[day] = kept, np.bincount(at, minlength=len(entities))
    return rows, copies


def _numbers(days: list[KeyedRows | None], rows: np.ndarray, name: str) -> np.ndarray:
    values = np.full(rows.shape, np.nan)
    for index, day in enumerate(days):
        if day and name in day.amounts:
            values[index] = np.append(as_numbers(day.table[name]), np.nan)[rows[index]]
    return np.where(np.isfinite(values), values, np.nan)


def _changes(values: np.ndarray, gaps: np.ndarray) -> Changes:
    sizes = np.abs(values[values != 0])
    sizes = sizes[~np.isnan(sizes)]
    # Below this a logarithm would make much of little: a count that goes from 1 to 3, say.
    unit = float(np.quantile(sizes, 0.05)) / 4 if len(sizes) else 1.0
    counts = bool((sizes == np.floor(sizes)).all())
    unit = min(max(unit, 5), 50) if counts else unit
    scaled = np.arcsinh(values / unit)
    raw = np.diff(scaled, axis=0, prepend=np.nan)
    moved = raw[:-1][np.abs(raw[:-1]) > 0]
    cumulative = len(moved) >= 20 and bool(np.mean(moved < 0) < RARE_FALLS)
    if cumulative:
        raw /= np.where(raw > 0, gaps[:, None], 1)
    logs = raw if cumulative else raw - quantile(raw.T)[:, None]
    errors = logs - np.nan_to_num(quantile(logs[:-1]))
    own = quantile(np.abs(errors[:-1]), 0.8)
    shared = np.nan_to_num(quantile(own[:, None])[0])
    one_more = counts / np.hypot(np.fmin(np.abs(values), np.abs(_day_before(values))), unit)
    scale = np.fmax(np.fmax(own, max(shared / 2, LEAST_SCALE)), one_more)
    if cumulative:
        # However unevenly a total grows, it should not fall.
        scale = np.where(raw < 0, np.fmax(LEAST_SCALE, one_more), scale)
        errors = np.where(raw < 0, raw, errors.clip(0))
    spread = np.subtract(*np.nan_to_num([quantile(scaled[-1][:, None], q)[0] for q in (0.9, 0.1)]))
    persistent = bool(
        np.nan_to_num(quantile(np.abs(logs).reshape(-1, 1))[0]) < PERSISTENT * spread / 2.5
    )
    return Changes(values, errors, errors / scale, persistent, cumulative)


def _day_before(table: np.ndarray, back: int = 1) -> np.ndarray:
    """Each day's row is that of an earlier day, or the first day's where there is none."""
    return table[np.maximum(np.arange(len(table)) - back, 0)]
