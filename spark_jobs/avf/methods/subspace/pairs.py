"""Oblique axes: how far a number lies from the line that relates it to another."""

from dataclasses import dataclass

import numpy as np

from avf.methods.subspace.axes import FARTHEST
from avf.serial import stored

MOST_PAIRS = 16
LEAST_EXPLAINED = 0.25
"""The share of a number's variance that the other must explain."""
PAIR_WEIGHT = 0.3
"""Of an oblique axis, relative to that of the two numbers, where the relation is exact."""
TRIMMED_SHARE = 0.01
ROUNDING = 0.01
"""Residuals are rounded to so many deviations, or an exact relation would be all noise."""


@stored("pair_axis")
@dataclass(frozen=True)
class PairAxis:
    """The residual of one number axis on another, each given by its index."""

    first: int
    second: int
    slope: float
    step: float
    """Residuals are whole numbers of this."""

    def values(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            residuals = first - np.float32(self.slope) * second
            residuals *= np.float32(1 / self.step)
        np.rint(residuals, out=residuals)
        residuals += 0  # Makes -0.0 zero.
        return residuals.clip(-FARTHEST, FARTHEST, out=residuals)


def fit_pairs(
    values: np.ndarray, is_number: np.ndarray, weights: np.ndarray
) -> dict[PairAxis, float]:
    """Each number with the one most correlated with it, and the weight of that axis."""
    numbers = np.flatnonzero(is_number)
    if len(numbers) < 2:
        return {}
    trimmed = values[numbers]
    left_out = max(int(TRIMMED_SHARE * values.shape[1]), values.shape[1] >= 20)
    ends = np.sort(trimmed, axis=1)[:, [left_out, -1 - left_out]]
    trimmed = trimmed.clip(ends[:, :1], ends[:, 1:]).astype(np.float64)
    trimmed -= trimmed.mean(axis=1, keepdims=True)
    covariance = trimmed @ trimmed.T / values.shape[1]
    variance = covariance.diagonal() + 1e-12
    # Rounding hides the last digits, which depend on the order of the rows.
    explained = (covariance**2 / np.outer(variance, variance)).round(6)
    np.fill_diagonal(explained, 0)

    found: dict[tuple[int, int], float] = {}
    for one, other in enumerate(explained.argmax(axis=1).tolist()):
        if explained[one, other] >= LEAST_EXPLAINED:
            pair = min(one, other), max(one, other)
            weight = PAIR_WEIGHT * explained[pair] * weights[numbers[one]]
            found[pair] = found.get(pair, 0) + weight
    pairs = {}
    for one, other in sorted(found, key=found.__getitem__, reverse=True)[:MOST_PAIRS]:
        slope, step = covariance[one, other] / variance[other], ROUNDING * np.sqrt(variance[one])
        axis = PairAxis(int(numbers[one]), int(numbers[other]), _rounded(slope), _rounded(step))
        pairs[axis] = found[one, other]
    return pairs


def _rounded(number: float) -> float:
    return float(f"{number:.5g}")
