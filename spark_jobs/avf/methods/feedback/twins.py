"""Whether a row is odd in just the way that a dismissed row was.

Trees generalise too far for that: that 5,000 was fine says nothing of 5,000,000, nor of a row that
also has a misspelt country.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from avf.counting.features import Encoded, Feature
from avf.serial import stored
from avf.table.chunks import TableChunk
from avf.table.values import as_numbers, as_text

TAIL_SHARE = 0.05
ROUTINELY_RARE = 0.002
"""Where usual rows have values this rare, a rare value is no oddity."""
REACH = 0.02
"""A twin lies within this times the square of the dismissed row's oddity, and none beyond twice
that. A mildly odd row has true outliers close by, so only a grossly odd one reaches far."""
REACH_LIMITS = (0.02, 0.6)
PAIRS_AT_ONCE = 1 << 18
STEPS = 256
"""Oddities are whole numbers of 256ths, so that every machine works out the same."""


class _Oddity(NamedTuple):
    """Of some rows in one respect: 0 if usual, and else the log of how far out or how rare."""

    size: np.ndarray
    values: list[str | None] | None = None
    """Two rare values are alike only if they are equal."""


@stored("twins")
@dataclass(frozen=True)
class Twins:
    """The dictionaries are by a feature's index."""

    dismissed: pa.Table
    usual_numbers: dict[int, tuple[float, float, float]]
    """The median, and the distances down and up from it to where the tails begin."""
    usual_counts: dict[int, int]
    """A value with a lower count is rare."""

    @classmethod
    def fit(cls, usual: Encoded, dismissed: pa.Table) -> "Twins":
        ranges, counts = {}, {}
        for index, feature in enumerate(usual.features):
            if feature.kind != "number":
                least = int(np.quantile(feature.counts[usual.codes(index)], TAIL_SHARE))
                if least >= ROUTINELY_RARE * feature.rows:
                    counts[index] = least
            elif len(numbers := (found := usual.numbers(index))[np.isfinite(found)]):
                low, median, high = np.quantile(numbers, [TAIL_SHARE, 0.5, 1 - TAIL_SHARE]).tolist()
                least_width = (high - low or _span(feature)) / 4
                ranges[index] = (
                    median,
                    max(median - low, least_width),
                    max(high - median, least_width),
                )
        return cls(dismissed, ranges, counts)

    def likeness(self, rows: Encoded, positions: np.ndarray) -> np.ndarray:
        """For each of those rows, from 0 to 1 for a twin of some dismissed row."""
        likeness = np.zeros(len(positions))
        if not len(positions) or not len(self.dismissed):
            return likeness
        theirs = self._oddities(rows.features, self.dismissed)
        own = sum((np.square(each.size) for each in theirs), np.zeros(len(self.dismissed)))
        reach = (REACH * own / STEPS**2).clip(*REACH_LIMITS) * STEPS
        step = PAIRS_AT_ONCE // len(self.dismissed)
        for at in range(0, len(positions), step):
            table = rows.chunk.take(positions[at : at + step], self.dismissed.column_names)
            squares = np.zeros((len(table), len(self.dismissed)))
            for mine, other in zip(self._oddities(rows.features, table), theirs, strict=True):
                squares += _squared_distances(mine, other)
            likeness[at : at + step] = (2 - np.sqrt(squares) / reach).max(axis=1).clip(0, 1)
        return likeness

    def _oddities(self, features: list[Feature], table: pa.Table) -> list[_Oddity]:
        rows, found = Encoded(features, TableChunk(table)), []
        for index, (median, down, up) in self.usual_numbers.items():
            feature = features[index]
            with np.errstate(over="ignore"):
                away = np.nan_to_num(as_numbers(table[feature.name]) - np.float64(median))
                far = np.nan_to_num(np.where(away < 0, -away / down, away / up))
            found.append(_Oddity(np.sign(away) * _log(far)))
            rarity = TAIL_SHARE * feature.rows / max(feature.counts[feature.missing], 0.5)
            found.append(_Oddity((rows.codes(index) == feature.missing) * _log(np.array(rarity))))
        for index, least in self.usual_counts.items():
            feature, codes = features[index], rows.codes(index)
            values = codes if feature.kind == "time" else as_text(table[feature.name])
            found.append(_Oddity(_log(least / feature.counts[codes].clip(0.5)), values.tolist()))
        return found


def _squared_distances(mine: _Oddity, theirs: _Oddity) -> np.ndarray:
    squares = np.square(mine.size[:, None] - theirs.size)
    if mine.values is not None and theirs.values is not None:
        numbered = {value: at for at, value in enumerate(theirs.values)}
        one = np.array([numbered.get(value, -1) for value in mine.values])
        other = np.array([numbered[value] for value in theirs.values])
        squares += 2 * np.outer(mine.size, theirs.size) * (one[:, None] != other)
    return squares


def _log(ratios: np.ndarray) -> np.ndarray:
    return np.rint(np.log(ratios.clip(1)) * STEPS)


def _span(feature: Feature) -> float:
    """A scale for a number that nearly all rows share."""
    return feature.bins.width if feature.bins else 1.0
