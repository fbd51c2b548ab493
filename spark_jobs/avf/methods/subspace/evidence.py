"""Turns the columns that drove a score into counts that a person can check."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from avf.counting.features import Encoded, Feature
from avf.counting.reasons import Blame
from avf.serial import stored
from avf.table.values import number_text

MOST_BLAMES = 3
MOST_CLUES = 4096
"""Remembered at once. Each holds a bit per row of the sample."""
TIMES_RARER = 4
"""A pair is named if it is this much rarer than its two values would make it by chance."""
TELLING_SHARE = 0.25
"""What is true of more rows than this explains little, and is left out if anything else will do."""


class Condition(NamedTuple):
    """A feature's mark is from `first` to `last`."""

    feature: int
    first: int
    last: int
    text: str | None = None
    """What that means for a number: "50 or more"."""


@stored
@dataclass(frozen=True)
class Bands:
    """Ranges of a number that hold half as many rows at each step from the median outwards."""

    lower: np.ndarray
    """Each ends a band, ascending."""
    upper: np.ndarray
    """Each begins a band, ascending."""

    @classmethod
    def of(cls, ordered: np.ndarray) -> "Bands":
        """Edges are rounded to the digits that are printed, so that the count is as it reads."""
        depths = len(ordered) >> np.arange(1, len(ordered).bit_length() + 1)
        median = ordered[len(ordered) // 2]
        lower = _rounded(ordered[depths], ROUND_CEILING)
        upper = _rounded([*ordered[-1 - depths], *ordered[ordered > median][:1]], ROUND_FLOOR)
        return cls(lower, upper[upper > lower[-1]])

    def marks(self, numbers: np.ndarray) -> np.ndarray:
        edges = np.concatenate([np.nextafter(self.lower, np.inf), self.upper, [np.nan]])
        return np.searchsorted(edges, numbers, "right").astype(np.uint8)

    def condition(self, feature: int, mark: int) -> Condition:
        """The band, with all that lie farther out."""
        middle, last = len(self.lower), len(self.lower) + len(self.upper)
        if mark < middle:
            return Condition(feature, 0, mark, f"{number_text(self.lower[mark])} or less")
        if mark == middle:
            return Condition(feature, mark, last, f"over {number_text(self.lower[-1])}")
        if mark <= last:
            edge = self.upper[mark - middle - 1]
            return Condition(feature, mark, last, f"{number_text(edge)} or more")
        return Condition(feature, mark, mark)


@stored
@dataclass(frozen=True)
class Evidence:
    """The sample, as marks: a number's band, or any other feature's code."""

    bands: list[Bands | None]
    marks: list[np.ndarray]

    @classmethod
    def fit(cls, sample: Encoded, ordered: list[np.ndarray]) -> "Evidence":
        bands = [Bands.of(numbers) if len(numbers) else None for numbers in ordered]
        marks = [_marks(sample, index, each) for index, each in enumerate(bands)]
        # Sorted, so that a saved model does not tell which row was which.
        order = np.lexsort(marks)
        return cls(bands, [each[order] for each in marks])

    def blames(self, rows: Encoded, suspects: list[list[int]], low: bool) -> list[list[Blame]]:
        """`suspects` names some features for each row, worst first."""
        named = {index for row in suspects for index in row}
        marks = {index: _marks(rows, index, self.bands[index]).tolist() for index in named}
        codes = {index: rows.codes(index).tolist() for index in named}
        witness = _Witness(self, rows.features)
        clue = lru_cache(MOST_CLUES)(witness.clue)
        return [
            witness.blames([clue(i, marks[i][row], codes[i][row]) for i in indexes], low)
            for row, indexes in enumerate(suspects)
        ]


class _Clue(NamedTuple):
    condition: Condition
    members: int
    """A bit for each row of the sample, set if it meets the condition."""
    rows: int
    blame: Blame
    share: float
    """Of the rows that `blame` counts."""


class _Witness:
    """Answers from the sample."""

    def __init__(self, evidence: Evidence, features: list[Feature]) -> None:
        self.evidence, self.features, self.size = evidence, features, len(evidence.marks[0])

    def clue(self, index: int, mark: int, code: int) -> _Clue:
        bands, marks = self.evidence.bands[index], self.evidence.marks[index]
        condition = bands.condition(index, mark) if bands else Condition(index, mark, mark)
        members = int.from_bytes(
            np.packbits((marks >= condition.first) & (marks <= condition.last))
        )
        rows, feature = members.bit_count(), self.features[index]
        share, blame = feature.counts[code] / feature.rows, Blame((index,))
        # A wide bin can hide how far out a number is; then its tail is counted instead.
        if condition.text and 0 < 2 * rows < share * self.size - 1:
            share, blame = rows / self.size, Blame((index,), rows, self.size, condition.text)
        return _Clue(condition, members, rows, blame, share)

    def blames(self, clues: list[_Clue], low: bool) -> list[Blame]:
        if not low:
            return [clue.blame for clue in clues[:MOST_BLAMES]]
        pair = max(combinations(clues, 2), key=self._times_rarer, default=None)
        if pair and self._times_rarer(pair) >= TIMES_RARER:
            joined = self._together(*pair)
            clues = [joined if clue is pair[0] else clue for clue in clues if clue is not pair[1]]
        telling = [clue for clue in clues if clue.share <= TELLING_SHARE] or clues[:1]
        return [clue.blame for clue in _without_echoes(telling)[:MOST_BLAMES]]

    def _times_rarer(self, pair: tuple[_Clue, _Clue]) -> float:
        by_chance = pair[0].rows * pair[1].rows / self.size
        if by_chance < TIMES_RARER:
            return 0
        return by_chance / max((pair[0].members & pair[1].members).bit_count(), 1)

    def _together(self, one: _Clue, other: _Clue) -> _Clue:
        """A lone range follows its own column's value, so it needs no name."""
        both = sorted([one.condition, other.condition], key=lambda c: c.text is not None)
        where = both[1].text
        if both[0].text:
            where = " and ".join(f"{self.features[c.feature].name} {c.text}" for c in both)
        members = one.members & other.members
        rows = members.bit_count()
        blame = Blame(tuple(c.feature for c in both), rows, self.size, where)
        return _Clue(one.condition, members, rows, blame, rows / self.size)


def _without_echoes(clues: list[_Clue]) -> list[_Clue]:
    """Conditions that much the same many rows meet are one fact: keep the first."""

    def echoes(clue: _Clue, earlier: _Clue) -> bool:
        most = clue.rows // 10 - 1
        alike = abs(clue.rows - earlier.rows) <= most
        return alike and (clue.members ^ earlier.members).bit_count() <= most

    return [c for at, c in enumerate(clues) if not any(echoes(c, e) for e in clues[:at])]


def _marks(rows: Encoded, index: int, bands: Bands | None) -> np.ndarray:
    return bands.marks(rows.numbers(index)) if bands else rows.codes(index)


def _rounded(numbers: Sequence[float] | np.ndarray, rounding: str) -> np.ndarray:
    context = Context(prec=6, rounding=rounding)
    return np.unique([float(context.create_decimal(str(number))) for number in numbers])
