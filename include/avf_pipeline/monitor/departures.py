"""Which of a family's measures have left their usual range, and since when.

Each is judged against its own past days, and the family's past days set the threshold. So a
column that swings every day falls silent, and one that never moves stays sharp.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from avf_pipeline.monitor.series import Family, Rule, Signal, Window, quantile, same_weekday

ENOUGH_DAYS, ENOUGH_FOR_A_LASTING_FAULT = 7, 4
FULL = np.pi / 2
"""A share of 100%, on its scale."""
SEGMENT_SCORES = {False: 5.5, True: 7.5}
"""Of many segments some score high by chance, and the more so where such rows are routine."""
SHORT_EPISODE = 3
LEAST_PRESENCE = 0.6
"""A measure that fewer of the past days have is not judged."""
WEEKLY_GAIN = 0.8
"""The same weekday sets the expected value where its error is under this share of the other's."""
MOST_STARTS = 3


@dataclass(frozen=True)
class _Fit:
    """Of the days before some start, applied to every day."""

    expected: np.ndarray
    deviation: np.ndarray
    weekly: np.ndarray
    """For each member, whether it follows the weekday."""


def departures(family: Family, rule: Rule, window: Window) -> Iterator[Signal]:
    steps = (
        rule.routine_steps
        if family.is_routine and rule.routine_steps
        else (rule.step, rule.segment_step)
    )
    step = steps[bool(family.members[0].segment)]
    past, today = family.scaled[:-1], family.scaled[-1]
    if not np.nanmax(np.abs(past - today), initial=0) >= step:
        return
    peers = window.peers()
    references = np.array(
        [quantile(days) for days in (past, past[:ENOUGH_DAYS], past[peers[-1, :-1]]) if len(days)]
    )
    for sign in rule.signs:
        distance = np.fmax.reduce(sign * (today - references), axis=0)
        least = np.maximum(step, rule.score * family.noise[-1]) * min(1, window.strictness)
        suspects = np.flatnonzero(distance >= least)
        suspects = suspects[np.argsort(-(distance / family.noise[-1])[suspects], kind="stable")]
        found: set[int] = set()
        for start in _starts(sign * family.scaled[:, suspects[:MOST_STARTS]], distance[suspects]):
            for index, signal in _judge(family, rule, window, step, sign, start, suspects):
                if index not in found:
                    found.add(index)
                    yield signal


def _starts(values: np.ndarray, distances: np.ndarray) -> list[int]:
    """The days on which a departure that still lasts may have begun, earliest first."""
    last = len(values) - 1
    starts = set()
    for series, distance in zip(values.T, distances, strict=False):
        before = np.flatnonzero(series < series[-1] - distance / 2)
        known = np.flatnonzero(~np.isnan(series))
        starts |= {last, int(known[known > before[-1]][0]) if len(before) else last}
    return sorted(starts)


def _judge(
    family: Family,
    rule: Rule,
    window: Window,
    step: float,
    sign: int,
    start: int,
    suspects: np.ndarray,
) -> Iterator[tuple[int, Signal]]:
    """Test the days from `start` on against those before it."""
    values, peers = sign * family.scaled, window.peers()
    known = np.count_nonzero(~np.isnan(values[:start]), axis=0)
    judged = known >= max(1, LEAST_PRESENCE * start)
    fit = _fit(values, family.noise, peers, start)
    distance = values - fit.expected
    scores = np.nan_to_num(distance / fit.deviation) * judged
    # Few days show little of how far a measure swings.
    caution = window.strictness * max(1, 2 * ENOUGH_DAYS / max(start, 4)) ** 0.5
    step *= window.strictness
    # In a full window, few days before the start mean that the departure has lasted long.
    enough = ENOUGH_DAYS if len(values) <= 2 * ENOUGH_DAYS else ENOUGH_FOR_A_LASTING_FAULT
    if start < min(window.min_days, enough):
        step = max(step, rule.gross_step * (2 if family.members[0].segment else 1))

    worst = np.where(distance >= step / 2, scores, 0)[:start].max(axis=1, initial=0)
    episode = _worst_episode(worst, rule.score / 2)
    # A change that began before today may show in another member today.
    still_changing = not rule.fault and episode[-1]
    routine = worst[~episode | still_changing].max(initial=0)
    thresholds = np.full(len(judged), rule.margin * window.strictness * routine)
    least_score = caution * max(
        rule.score, SEGMENT_SCORES[family.is_routine] * bool(family.members[0].segment)
    )
    floors = np.full(len(judged), least_score)
    if family.unit == "share" and sign > 0:
        # A share cannot pass 100%, so going from little to all must be enough.
        reach = 0.95 * (FULL - fit.expected[-1]) / fit.deviation[-1]
        capped = (fit.expected[-1] < FULL / 3) & (reach > 1.1 * routine)
        thresholds[capped] = np.minimum(thresholds, reach)[capped]
        if rule.all_is_enough:
            beyond_chance = FULL - fit.expected[-1] >= 1.5 * least_score * family.noise[-1]
            floors = np.where(capped & beyond_chance, np.minimum(floors, reach), floors)
    thresholds = np.maximum(thresholds, floors)
    # One earlier incident must not excuse the next. But a long episode was a normal of its own,
    # and going back to it is a repair.
    if (not rule.fault and episode.sum() > SHORT_EPISODE) or (
        episode[0] and _has_two_sides(family, rule)
    ):
        episode[:] = False

    for index in suspects:
        threshold = thresholds[index]
        series, far = values[:start, index], distance[start:, index]
        if scores[start, index] < threshold or scores[-1, index] < threshold / 2:
            continue
        if min(far[0], far[-1]) < step or np.nanmin(far) < far[-1] / 3:
            continue
        weekly = fit.weekly[index]
        usual = _usual_days(series, episode, peers[start, :start] | ~weekly)
        if values[start, index] - series[usual].max() < max(far[0] / 3, rule.clearance):
            continue
        shown = family.values[:start, index][
            _usual_days(series, episode, peers[-1, :start] | ~weekly)
        ]
        rows = 1 / family.noise[-1, index] ** 2 if family.rows is None else family.rows[index]
        signal = Signal(
            measure=family.measure,
            column=family.column,
            member=family.members[index],
            sign=sign,
            score=float(scores[-1, index] / threshold),
            fault=rule.fault,
            values=family.values[:, index],
            start=start,
            expected=float(np.median(shown)),
            usual=(float(shown.min()), float(shown.max())),
            unit=family.unit,
            weight=float(far[-1] * rows**0.5),
        )
        yield index, signal


def _usual_days(series: np.ndarray, episode: np.ndarray, alike: np.ndarray) -> np.ndarray:
    """The known days that are alike and outside the episode, or failing those, all known days."""
    known = ~np.isnan(series)
    usual = known & alike & ~episode
    return usual if usual.any() else known


def _has_two_sides(family: Family, rule: Rule) -> bool:
    """Whether the measure also rises when a fault ends, as the share of the right format does."""
    return len(rule.signs) > 1 or family.members[0].value is not None


def _fit(values: np.ndarray, noise: np.ndarray, peers: np.ndarray, start: int) -> _Fit:
    past = values[:start]
    overall = quantile(past)
    by_weekday = same_weekday(past, peers)
    by_weekday = np.where(np.isnan(by_weekday), overall, by_weekday)

    def error(expected: np.ndarray) -> np.ndarray:
        # Less the worst day, which may be an incident.
        errors = np.nan_to_num(np.abs(past - expected))
        return errors.sum(axis=0) - errors.max(axis=0)

    weekly = (error(by_weekday[:start]) < WEEKLY_GAIN * error(overall)) & (
        peers[start, :start].sum() >= 2
    )
    expected = np.where(weekly, by_weekday, overall)
    errors = np.abs(past - expected[:start])
    spread = np.maximum(quantile(errors) / 0.67, quantile(errors, 0.7) / 1.04)
    return _Fit(expected, np.fmax(spread, noise).clip(1e-9), weekly)


def _worst_episode(scores: np.ndarray, floor: float) -> np.ndarray:
    """The run of high-scoring days around the highest. It is empty where none is above `floor`."""
    peak = int(scores.argmax())
    low = np.flatnonzero(scores <= max(floor, scores[peak] / 4))
    days = np.arange(len(scores))
    return (days > low[low <= peak].max(initial=-1)) & (
        days < low[low >= peak].min(initial=len(days))
    )
