"""An entity that is gone, repeated or empty, or whose number has jumped."""

from collections.abc import Iterator

import numpy as np

from avf_pipeline.monitor.departures import ENOUGH_DAYS, departures
from avf_pipeline.monitor.series import Family, Member, Rule, Signal, Window
from avf_pipeline.monitor.snapshot import Snapshot
from avf_pipeline.monitor.snapshot.changes import Changes, day_before, usual_change

EVENTS = {
    "entity_gone": Rule(0.7, 0.5, fault=False),
    "entity_twice": Rule(0.5, 0.5, gross_step=0.5),
    "entity_empty": Rule(0.7, 0.5),
}
"""Where it seldom happens to any entity, once is enough."""
UNCHANGED = Rule(4, 0.7)
JUMP, TOTAL_JUMP = Rule(8, 0.3), Rule(12, 0.02)
"""A change that is far out for its entity. Of a running total, a small share is much."""
LEAP = Rule(5, 0.4, gross_step=2.0)
"""A change that is large for any entity, where revisions have made jumps routine."""
LARGE = 0.75
MOST_NAMED = 3


def entity_signals(snapshot: Snapshot, window: Window) -> Iterator[Signal]:
    there = np.where(np.isnan(snapshot.copies), np.nan, snapshot.copies > 0)
    gone = day_before(np.fmin.accumulate(there)) * (1 - there)
    found = list(_events(snapshot, "entity_gone", None, gone, window))
    if snapshot.changes and not found:
        # Small entities may come and go where large ones never do.
        sizes = np.nan_to_num(np.fmax.reduce(next(iter(snapshot.changes.values())).values))
        large = sizes > np.quantile(sizes, LARGE)
        found = list(_events(snapshot, "entity_gone", None, gone * large, window))
    yield from found
    yield from _events(snapshot, "entity_twice", None, (snapshot.copies - 1).clip(0, 1), window)
    for name, changes in snapshot.changes.items():
        empty = np.isnan(changes.values) * there
        was_filled = np.nansum(empty[: max(1, len(empty) // 3)], axis=0) == 0
        yield from _events(snapshot, "entity_empty", name, empty * was_filled, window)
        yield from _jumps(snapshot, name, changes, window)
        steps = np.diff(changes.values, axis=0, prepend=np.nan)
        counts = (steps == 0).sum(axis=1), np.isfinite(steps).sum(axis=1)
        yield from departures(
            Family.of_shares("unchanged", name, [Member()], *counts), UNCHANGED, window
        )


def _events(
    snapshot: Snapshot, measure: str, column: str | None, happened: np.ndarray, window: Window
) -> Iterator[Signal]:
    counts = happened.sum(axis=1, keepdims=True)
    family = Family(measure, column, [Member()], counts, counts**0.5, np.ones(counts.shape), "rows")
    for signal in departures(family, EVENTS[measure], window):
        signal.details = _details(snapshot, np.flatnonzero(happened[-1] > 0))
        yield signal


def _jumps(snapshot: Snapshot, name: str, changes: Changes, window: Window) -> Iterator[Signal]:
    sizes, scores = (np.nan_to_num(np.abs(each)) for each in (changes.moves, changes.scores))
    days = len(sizes) - 1
    if days < min(window.min_days, ENOUGH_DAYS):
        odd = (sizes[-1] >= LEAP.gross_step) & (scores[-1] >= LEAP.score)
    else:
        jump = TOTAL_JUMP if changes.cumulative else JUMP
        caution = max(1, 2 * ENOUGH_DAYS / days)
        odd = np.zeros(sizes.shape[1], bool)
        # Rises and falls apart, as each past incident left one of both.
        for way in (changes.moves > 0, changes.moves < 0):
            odd |= _beyond(scores * (way & (sizes >= jump.step)), jump.score * caution, window)
            odd |= _beyond(sizes * (way & (scores >= LEAP.score * caution)), LEAP.step, window)
    # Going back to where it was is a repair.
    for back in range(2, days + 1):
        undone = np.abs(np.nansum(changes.moves[-back:], axis=0)) < sizes[-1] / 4
        odd &= ~(undone & (sizes[-back] > sizes[-1] / 2))
    if not odd.any():
        return
    entities = np.flatnonzero(odd)[np.argsort(-scores[-1, odd], kind="stable")]
    values = changes.values[:, entities[0]]
    usual = usual_change(values) or (0.0, 0.0)
    yield Signal(
        measure="entity_change",
        column=name,
        member=Member(),
        sign=1,
        score=float(scores[-1, entities[0]]) / JUMP.score,
        fault=False,
        values=np.diff(values, prepend=np.nan),
        start=days,
        expected=sum(usual) / 2,
        usual=usual,
        unit="number",
        details=_details(snapshot, entities) | {"values": values},
    )


def _beyond(measure: np.ndarray, least: float, window: Window) -> np.ndarray:
    """The entities that today reach twice the worst of the second worst day."""
    worst = np.sort(measure[:-1].max(axis=1, initial=0))
    return measure[-1] >= window.strictness * max(least, 2 * worst[-2:][0])


def _details(snapshot: Snapshot, entities: np.ndarray) -> dict:
    return {
        "entities": [snapshot.segment(entity) for entity in entities[:MOST_NAMED]],
        "count": len(entities),
        "rows": snapshot.row_numbers(entities[snapshot.rows[-1, entities] >= 0]),
    }
