"""Sharp shifts in a column: a value that is suddenly common, or numbers that have moved."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from avf.checks import pattern_id
from avf.counting.features import Encoded, Feature
from avf.counting.reasons import level_statement
from avf.table.values import number_text, share_text
from avf_pipeline.monitor.past import Past, ceiling

LEAST_STEP = 0.10
LEAST_MOVE = 0.20
SAME_ROWS = 0.8
"""Shifts that share this much of their rows have one cause."""
MOST_LEVELS = 100
DECILES = np.linspace(0.1, 0.9, 9)


@dataclass(frozen=True)
class Shift:
    columns: list[str]
    reason: str
    rows: int
    strength: float
    past: np.ndarray
    """Whether each baseline day had it."""
    holds: Callable[[Encoded], np.ndarray]

    @property
    def id(self) -> str:
        return pattern_id("surge", self.columns[:1])


def find_shifts(past: Past, counts: list[np.ndarray], today: Encoded) -> list[Shift]:
    """The strongest shift of each column, with those that fall on the same rows as one."""
    shifts = []
    for index, feature in enumerate(today.features):
        found = [*_surge(past, index, feature, counts[index])]
        if feature.bins and not found:
            found = [*_move(past, index, today, int(counts[index].sum()))]
        shifts += found
    groups: list[tuple[list[Shift], np.ndarray]] = []
    for shift in sorted(shifts, key=lambda shift: -shift.strength):
        rows = shift.holds(today)
        for members, its_rows in groups:
            if rows.any() and (rows & its_rows).sum() >= SAME_ROWS * (rows | its_rows).sum():
                members.append(shift)
                break
        else:
            groups.append(([shift], rows))
    return [_as_one(members, today.chunk.schema.names) for members, _ in groups]


def _as_one(shifts: list[Shift], names: list[str]) -> Shift:
    """Named after the narrowest, which the others most likely follow from."""
    shifts = sorted(shifts, key=lambda shift: (shift.rows, names.index(shift.columns[0])))
    return replace(shifts[0], columns=[shift.columns[0] for shift in shifts])


def _surge(past: Past, index: int, feature: Feature, counts: np.ndarray) -> Iterator[Shift]:
    rows = int(counts.sum())
    codes = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
    daily = [day.counts(index) for day in past.days]
    known = np.array([day is not None for day in daily])
    shares = np.zeros((len(daily), len(codes)))
    for at, day in enumerate(daily):
        if day is not None:
            # To the other days, the values that only this one has are never seen.
            in_sample = day[: feature.missing] @ (day == feature.counts)[: feature.missing]
            if len(daily) == 1:
                in_sample = np.count_nonzero(day[: feature.missing] == 1)
            unseen = in_sample * ((codes > feature.missing) & (feature.bins is None))
            shares[at] = (day[codes] + unseen) / day.sum()
    if not known.any():
        return
    limit = ceiling(shares[known], min(rows, int(np.median(past.rows))), LEAST_STEP)
    best = int(np.argmax(counts[codes] / rows - limit))
    code, usual = int(codes[best]), float(np.median(shares[known, best]))
    if (share := counts[code] / rows) > limit[best]:
        reason = f"{level_statement(feature, code)}, usually {share_text(usual)}"
        had = shares[:, best] > limit[best]
        holds = partial(_has_code, index, code)
        yield Shift([feature.name], reason, int(counts[code]), share - usual, had, holds)


def _move(past: Past, index: int, today: Encoded, rows: int) -> Iterator[Shift]:
    """Equal-width bins hide a move within a crowded bin, so this looks at the deciles."""
    feature, numbers = today.features[index], today.numbers(index)
    before = past.sample.whole.numbers(index)
    present = ~np.isnan(before)
    if not present.any():
        return
    cuts = np.unique(np.quantile(before[present], DECILES, method="nearest"))
    sides = [("above", np.greater), ("below", np.less)]
    tests = [(side, compare, float(cut)) for side, compare in sides for cut in cuts]
    shares = np.array([past.mean_by_day(compare(before, cut)) for _, compare, cut in tests]).T
    now = np.array([compare(numbers, cut).mean() for _, compare, cut in tests])
    sampled = max(1, min(len(numbers), int(np.median(past.sampled))))
    limit = ceiling(shares, sampled, LEAST_MOVE)
    best = int(np.argmax(now - limit))
    if now[best] > limit[best]:
        (side, compare, cut), usual = tests[best], float(np.median(shares[:, best]))
        reason = (
            f"{feature.name} {side} {feature.masked(number_text(cut))}, usually {share_text(usual)}"
        )
        yield Shift(
            columns=[feature.name],
            reason=reason,
            rows=round(now[best] * rows),
            strength=now[best] - usual,
            past=shares[:, best] > limit[best],
            holds=lambda encoded: compare(encoded.numbers(index), cut),
        )


def _has_code(index: int, code: int, rows: Encoded) -> np.ndarray:
    return rows.codes(index) == code
