"""Where outliers begin: at a score given outright, or at a quantile of the scores.

Only a score strictly beyond a threshold is flagged, so the rows that tie with it never are.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import numpy as np

from avf.errors import SettingError
from avf.model.detector import Model
from avf.table.chunks import Chunk
from avf.table.rows import Rows

MOST_BUCKETS = 1 << 20
_SIGN_BIT = np.uint64(1 << 63)


@dataclass(frozen=True)
class Thresholds:
    """A score given outright replaces its side's quantile. A side with neither flags nothing."""

    lower_quantile: float | None = 0.01
    upper_quantile: float | None = None
    lower: float | None = None
    upper: float | None = None

    def __post_init__(self) -> None:
        if self.lower_quantile is not None and not 0 <= self.lower_quantile <= 0.5:
            raise SettingError(f"lower_quantile must be from 0 to 0.5, not {self.lower_quantile}")
        if self.upper_quantile is not None and not 0.5 <= self.upper_quantile <= 1:
            raise SettingError(f"upper_quantile must be from 0.5 to 1, not {self.upper_quantile}")

    def mark(self, model: Model, rows: Rows, held_out: float | None = None) -> Model:
        """The model with these thresholds, given the rows that it was fitted on.

        `held_out` is the lower quantile for later rows, where that is known. Other quantiles are
        exactly those of the fitted rows.
        """
        lower = held_out if self.lower is None else self.lower
        # From the decimal as typed: in floats, (1 - 0.9) * 100 falls short of 10.
        shares = {}
        if lower is None and self.lower_quantile is not None:
            shares[1] = Fraction(str(self.lower_quantile))
        if self.upper is None and self.upper_quantile is not None:
            shares[-1] = 1 - Fraction(str(self.upper_quantile))
        found = _scores_at(model, rows, {side: int(s * rows.count) for side, s in shares.items()})
        unmarked = replace(model, lower=None, upper=None)
        return with_thresholds(unmarked, found.get(1, lower), found.get(-1, self.upper))


def with_thresholds(model: Model, lower: float | None, upper: float | None) -> Model:
    """None keeps the model's own."""
    lower = model.lower if lower is None else float(lower)
    upper = model.upper if upper is None else float(upper)
    if any(limit is not None and math.isnan(limit) for limit in (lower, upper)):
        raise SettingError("a threshold must be a number, not NaN")
    if lower is not None and upper is not None and lower > upper:
        raise SettingError(
            f"lower, {lower:g}, is above upper, {upper:g}: all rows would be flagged"
        )
    return replace(model, lower=lower, upper=upper)


@dataclass(frozen=True)
class _Search:
    """For the key with `rank` others before it, among those from `floor` to `ceiling`."""

    rank: int
    floor: int = 0
    ceiling: int = 2**64 - 1


@dataclass(frozen=True)
class _Buckets:
    """Counts of the lowest keys, less their last `shift` bits."""

    keys: np.ndarray
    counts: np.ndarray
    shift: int = 0

    def reduced(self, rank: int) -> "_Buckets":
        """Ascending and distinct, ending at the bucket that holds `rank`, and not too many."""
        keys, which = np.unique(self.keys, return_inverse=True)
        counts = np.bincount(which, self.counts).astype(np.int64)
        end = np.searchsorted(np.cumsum(counts), rank, "right") + 1
        if len(keys[:end]) <= MOST_BUCKETS:
            return _Buckets(keys[:end], counts[:end], self.shift)
        return _Buckets(keys[:end] >> np.uint64(4), counts[:end], self.shift + 4).reduced(rank)


def _scores_at(model: Model, rows: Rows, ranks: dict[int, int]) -> dict[int, float]:
    """The score at a rank from the bottom (side 1) or the top (side -1), in bounded memory.

    One pass finds it, unless over `MOST_BUCKETS` distinct scores come first. Then a pass finds
    the bucket that holds it, and the next one looks only there.
    """
    searches = {side: _Search(rank) for side, rank in ranks.items()}
    found = {}
    while searches:
        counted = rows.fold(
            partial(_count, model, searches), partial(_merge, searches), "Finding thresholds"
        )
        narrower = {}
        for side, buckets in counted.items():
            floor = int(buckets.keys[-1]) << buckets.shift
            if buckets.shift:
                rank = searches[side].rank - int(buckets.counts[:-1].sum())
                narrower[side] = _Search(rank, floor, floor + (1 << buckets.shift) - 1)
            else:
                found[side] = side * _score_of(floor) + 0.0
        searches = narrower
    return found


def _count(model: Model, searches: dict[int, _Search], chunk: Chunk) -> dict[int, _Buckets]:
    scores = model.view(chunk).scores()
    counted = {}
    for side, search in searches.items():
        keys = _keys_of(side * scores + 0.0)
        keys = keys[(keys >= np.uint64(search.floor)) & (keys <= np.uint64(search.ceiling))]
        counted[side] = _Buckets(*np.unique(keys, return_counts=True)).reduced(search.rank)
    return counted


def _merge(searches: dict[int, _Search], parts: list[dict[int, _Buckets]]) -> dict[int, _Buckets]:
    merged = {}
    for side, search in searches.items():
        mine = [part[side] for part in parts]
        shift = max(buckets.shift for buckets in mine)
        keys = np.concatenate([b.keys >> np.uint64(shift - b.shift) for b in mine])
        counts = np.concatenate([buckets.counts for buckets in mine])
        merged[side] = _Buckets(keys, counts, shift).reduced(search.rank)
    return merged


def _keys_of(scores: np.ndarray) -> np.ndarray:
    """Integers in the same order as the scores."""
    bits = scores.astype(np.float64).view(np.uint64)
    return np.where(bits & _SIGN_BIT, ~bits, bits | _SIGN_BIT)


def _score_of(key: int) -> float:
    bits = np.uint64(key)
    return float((bits ^ _SIGN_BIT if bits & _SIGN_BIT else ~bits).view(np.float64))
