"""Guessing a column's formula from a few rows, by forward selection of least-squares terms."""

from collections.abc import Iterator

import numpy as np

from avf.checks.relations.formula import Formula, Product, Values
from avf.checks.relations.quantities import Quantity

GUESS_ROWS = 256
MIN_ROWS = 16
MOST_TERMS = 14
MOST_FACTORS = 3
FIRST_GAIN = 0.05
GAIN = 0.07
"""A further term must take away this share of what is left unexplained."""
CLOSE = 0.03
"""A fit that leaves more of the variance than this is not worth testing."""
TRIMMED = 0.1
"""The rows that fit worst are left out, as they may be the faults."""
DIGITS = 6


class Guesser:
    def __init__(self, values: Values) -> None:
        self.quantities = list(values)
        table = np.column_stack(list(values.values()))
        table = np.where(np.abs(table) < 1e50, table, np.nan)
        # Distinct rows, and those with the fewest gaps first.
        mixed = np.nan_to_num(table) @ np.random.RandomState(0).rand(table.shape[1])
        table = table[np.sort(np.unique(mixed, return_index=True)[1])]
        fullest = np.argsort(np.isnan(table).sum(axis=1), kind="stable")[: 8 * GUESS_ROWS]
        self._gappy, self._table = table[fullest], np.nan_to_num(table[fullest])
        # An exact formula holds under any weights, and these keep huge rows from ruling the fit.
        distance = np.abs(self._table - np.median(self._table, axis=0))
        usual = np.quantile(distance, 0.9, axis=0)
        self._weights = 1 / (distance / np.where(usual > 0, usual, np.inf)).max(axis=1, initial=1)

    def guesses(self, target: Quantity) -> Iterator[Formula]:
        """Formulas that may hold, the shortest first."""
        index = self.quantities.index(target)
        rows = telling_rows(self._gappy[:, index])[:GUESS_ROWS]
        table, weights = self._table[rows], self._weights[rows]
        others = [at for at in range(table.shape[1]) if at != index]
        goal, design = table[:, index] * weights, weights[:, None]
        factors: list[tuple[int, ...]] = [(at,) for at in others]
        candidates = table[:, others] * design
        chosen: list[tuple[int, ...]] = []
        kept = np.arange(len(goal))
        if len(goal) < MIN_ROWS:
            return
        whole = np.sum(_unexplained(design, goal) ** 2)
        while whole > 0 and len(chosen) < min(MOST_TERMS, len(goal) // 4):
            least = GAIN if chosen else FIRST_GAIN
            best = _best_term(design[kept], candidates[kept], goal[kept], least)
            if best is None:
                return
            chosen.append(factors[best])
            design = np.column_stack([design, candidates[:, best]])
            if len(factors[best]) < MOST_FACTORS:
                new = [at for at in others if at not in factors[best]]
                factors += [(*factors[best], at) for at in new]
                candidates = np.hstack([candidates, table[:, new] * design[:, -1:]])
            for _ in range(2):
                rest = goal - design @ _fit(design[kept], goal[kept])[0]
                kept = np.argsort(np.abs(rest))[: round((1 - TRIMMED) * len(goal))]
            left = np.sum(rest[kept] ** 2)
            if left <= CLOSE * whole:
                products = [tuple(self.quantities[at] for at in term) for term in chosen]
                yield from _rounded(target, products, *_fit(design[kept], goal[kept]))
            if left <= 1e-20 * whole:
                return


def telling_rows(results: np.ndarray) -> np.ndarray:
    """Rows of zeros fit any formula, so a result that many rows share is no evidence."""
    filled = np.isfinite(results)
    distinct, counts = np.unique(results[filled][:512], return_counts=True)
    if len(distinct) and counts.max() > counts.sum() / 2:
        filled &= results != distinct[counts.argmax()]
    return np.flatnonzero(filled)


def _unexplained(design: np.ndarray, columns: np.ndarray) -> np.ndarray:
    basis = np.linalg.qr(design)[0]
    return columns - basis @ (basis.T @ columns)


def _best_term(
    design: np.ndarray, candidates: np.ndarray, goal: np.ndarray, least: float
) -> int | None:
    rest = _unexplained(design, np.column_stack([goal, candidates]))
    sizes = np.einsum("ij,ij->j", rest, rest)
    fresh = sizes[1:] > 1e-22 * np.einsum("ij,ij->j", candidates, candidates)
    if not (sizes[0] > 0 and fresh.any()):
        return None
    gains = (rest[:, 0] @ rest[:, 1:]) ** 2 / np.where(fresh, sizes[1:], np.inf) / sizes[0]
    # Of terms that do about as well, the first is the simplest.
    return int(np.argmax(gains >= gains.max() - 1e-9)) if gains.max() >= least else None


def _fit(design: np.ndarray, goal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients, and their standard errors."""
    scale = np.linalg.norm(design, axis=0).clip(1e-300)
    inverse = np.linalg.pinv(design / scale, rcond=1e-13) / scale[:, None]
    coefficients = inverse @ goal
    noise = np.std(goal - design @ coefficients) + 1e-12 * np.abs(goal).mean()
    return coefficients, noise * np.linalg.norm(inverse, axis=1)


def _rounded(
    target: Quantity, products: list[Product], coefficients: np.ndarray, errors: np.ndarray
) -> Iterator[Formula]:
    """With the simplest coefficients that the errors allow, and as a plain sum if near one."""
    simplest = [_simplest(*pair) for pair in zip(coefficients, errors, strict=True)]
    options = [simplest] if np.isfinite(simplest[1:]).all() else []
    signs = np.round(coefficients[1:])
    if np.abs(signs).max() == 1 and np.abs(coefficients[1:] - signs).max() < 0.35:
        options.append([0, *signs])
    for constant, *times in options:
        terms = tuple((float(t), p) for t, p in zip(times, products, strict=True) if t)
        if terms:
            # Less than the last digit is what rounding down leaves.
            constant = float(constant) if abs(constant) >= target.step else 0.0
            formula = Formula(target, terms, (constant,))
            yield from [formula] if formula.is_simple else []


def _simplest(number: float, error: float) -> float:
    """NaN where no number of a few digits is close enough."""
    reach = 6 * error + 1e-7 * abs(number)
    if abs(number) <= reach:
        return 0.0
    short = [float(f"{number:.{digits}g}") for digits in range(1, DIGITS + 1)]
    units = [np.sign(number) / unit for unit in (60, 3600, 86_400)]
    tried = [round(number), *units, *short[:2], 1 / (round(1 / number) or 1), *short[2:]]
    return next((float(simple) for simple in tried if abs(simple - number) <= reach), np.nan)
