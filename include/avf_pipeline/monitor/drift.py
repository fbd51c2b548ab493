"""A slow drift: a level that was steady, and has since moved a little every day."""

from collections.abc import Iterator

import numpy as np

from avf_pipeline.monitor.series import Family, Signal, Window

STEADY_DAYS, LEAST_DAYS = 5, 8
LEAST_MOVE = 0.15
"""In the logarithm of the level."""
LEAST_SCORE = 7
STEP_RATIO = 1.25
"""A step must fit this much worse than the drift, or else it is a change of level."""


def drifts(family: Family, window: Window) -> Iterator[Signal]:
    """Of a family with one member. Fits a flat line that bends on some day into a slope."""
    known = ~np.isnan(family.scaled[:, 0])
    values = family.scaled[known, 0]
    if not known[-1] or len(values) < STEADY_DAYS + LEAST_DAYS or np.ptp(values) < LEAST_MOVE:
        return
    dates = [date for date, has in zip(window.dates, known, strict=True) if has]
    days = np.array([date.toordinal() for date in dates])
    flat = [np.ones((len(days), 1))]
    if len(days) >= 20:
        flat.append(np.equal.outer(days % 7, np.unique(days % 7)).astype(float))
    bends = days[STEADY_DAYS - 1 : -LEAST_DAYS]
    ramps = (days[:, None] - bends).clip(0) / (days[-1] - bends)
    fits = [_best(values, ramps, terms) for terms in flat]
    which = int(np.argmin([fit[0] for fit in fits]))
    variance, bend, move, errors, information = fits[which]

    # Days that stray together, as the weather's do, are less evidence than so many apart.
    memory = np.clip(errors[1:] @ errors[:-1] / (errors @ errors + 1e-12), 0, 0.9)
    variance_of_a_day = max(variance, float(np.nanmedian(family.noise)) ** 2)
    score = abs(move) * np.sqrt(information / variance_of_a_day * (1 - memory) / (1 + memory))
    steps = (days[:, None] > days[:-1]).astype(float)
    others = min(
        _best(values, steps, flat[which])[0],
        _best(values, (days - days[0])[:, None], flat[which])[0],
    )
    if (
        abs(move) >= LEAST_MOVE * max(1, window.strictness)
        and score >= LEAST_SCORE * window.strictness
        and others >= STEP_RATIO * variance
    ):
        start = window.dates.index(dates[STEADY_DAYS + bend])
        before = family.values[:start, 0]
        yield Signal(
            "drift",
            family.column,
            family.members[0],
            int(np.sign(move)),
            score / LEAST_SCORE,
            True,
            family.values[:, 0],
            start,
            float(np.nanmedian(before)),
            (float(np.nanmin(before)), float(np.nanmax(before))),
            family.unit,
        )


def _best(
    values: np.ndarray, shapes: np.ndarray, terms: np.ndarray
) -> tuple[float, int, float, np.ndarray, float]:
    """Least squares on `terms` and one of the shapes. Of the shape that fits best: the variance
    that is left, its index, its coefficient, the errors, and its sum of squares."""
    both = np.column_stack([values, shapes])
    both = both - terms @ np.linalg.lstsq(terms, both, rcond=None)[0]
    target, shapes = both[:, 0], both[:, 1:]
    squares = (shapes**2).sum(axis=0) + 1e-12
    slopes = target @ shapes / squares
    errors = target[:, None] - shapes * slopes
    best = int(np.argmin((errors**2).sum(axis=0)))
    variance = errors[:, best] @ errors[:, best] / (len(values) - terms.shape[1] - 2)
    return float(variance), best, float(slopes[best]), errors[:, best], float(squares[best])
