"""How far each entity's number moved on each day, against how far it usually moves."""

from dataclasses import dataclass

import numpy as np

from avf_pipeline.monitor.departures import WEEKLY_GAIN
from avf_pipeline.monitor.series import Window, quantile, same_weekday

PERSISTENT = 0.1
"""A column persists where an entity's usual change is under this share of the entities' spread."""
RARE_FALLS = 0.03
"""A column whose changes are falls less often than this is a running total."""
LEAST_DEVIATION = 0.002


@dataclass(frozen=True)
class Changes:
    """One column. Each array has a row for each day and a column for each entity."""

    values: np.ndarray
    moves: np.ndarray
    """The change in the logarithm since the day before, less what was to be expected."""
    scores: np.ndarray
    """That, in the entity's own deviations."""
    persistent: bool
    cumulative: bool

    @classmethod
    def of(cls, values: np.ndarray, window: Window) -> "Changes":
        sizes = np.abs(values[np.abs(values) > 0])
        is_count = bool((sizes == np.floor(sizes)).all())
        # Below this a logarithm would make much of little: a count that goes from 1 to 3, say.
        unit = float(np.quantile(sizes, 0.05)) / 4 if len(sizes) else 1.0
        unit = min(max(unit, 5), 50) if is_count else unit
        logs = np.arcsinh(values / unit)
        steps = np.diff(logs, axis=0, prepend=np.nan)
        moved = steps[:-1][np.abs(steps[:-1]) > 0]
        cumulative = len(moved) >= 20 and bool(np.mean(moved < 0) < RARE_FALLS)
        if cumulative:
            gaps = np.diff([date.toordinal() for date in window.dates], prepend=0)
            steps /= np.where(steps > 0, gaps[:, None], 1)
        else:
            steps -= quantile(steps.T)[:, None]  # What all share, such as a quiet Sunday.

        moves = steps - np.nan_to_num(quantile(steps[:-1]))
        if not cumulative:
            weekly = steps - same_weekday(steps[:-1], window.peers())
            errors = [
                quantile(np.abs(each[:-1]).reshape(-1, 1), 0.8)[0] for each in (weekly, moves)
            ]
            if errors[0] < WEEKLY_GAIN * errors[1]:
                moves = np.where(np.isnan(weekly), moves, weekly)
        own = quantile(np.abs(moves[:-1]), 0.8)
        shared = float(np.nan_to_num(quantile(own[:, None])[0]))
        smaller = np.hypot(np.fmin(np.abs(values), np.abs(day_before(values))), unit)
        least = np.fmax(LEAST_DEVIATION, is_count / smaller)
        if cumulative:
            # However unevenly a total grows, it should not fall, and it may always pause.
            deviation = np.where(steps < 0, least, np.fmax(np.fmax(own, shared / 2), least))
            moves = np.where(steps < 0, steps, moves.clip(0))
        else:
            deviation = np.fmax(np.fmax(own, shared), least)
        spread = np.ptp(np.nan_to_num([quantile(logs[-1:].T, share) for share in (0.1, 0.9)]))
        usual = np.nan_to_num(quantile(np.abs(steps).reshape(-1, 1))[0])
        return cls(values, moves, moves / deviation, bool(usual < PERSISTENT * spread), cumulative)

    @property
    def differs_by_entity(self) -> bool:
        """A column that is the same in every row, such as the day of the month, does not."""
        return bool((np.fmax.reduce(self.values.T) > np.fmin.reduce(self.values.T))[:-1].any())


def usual_change(values: np.ndarray) -> tuple[float, float] | None:
    """The range of most of one entity's daily changes before today's."""
    steps = np.diff(values[:-1])
    if not np.isfinite(steps).any():
        return None
    low, high = np.nanquantile(steps, [0.1, 0.9], method="nearest")
    return float(low), float(high)


def day_before(table: np.ndarray) -> np.ndarray:
    """Each day's row is that of the day before. The first day keeps its own."""
    return np.concatenate([table[:1], table[:-1]])
