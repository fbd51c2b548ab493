"""A value never or almost never seen, in a column where new values are not routine."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avf.checks import OnFeatures
from avf.checks.spelling import Spelling
from avf.counting.features import DayCounts, Encoded, Feature
from avf.counting.reasons import for_each_value, shortened, value_reason, values_at
from avf.results import PatternKind
from avf.table.codes import positions_of

ALMOST_NEVER = 1 / 5000
FEW = 10
RARE_ROWS = 0.001
"""Values seen more than once are rare only while together they hold this share of the rows."""
SLIP_SHARE = 0.001
"""A misspelling is flagged up to this share of the rows."""
ROUTINE_NOVELTY = {True: 0.005, False: 0.02}
"""With this share of values seen once, in a clean baseline or not, new values are routine."""


@dataclass(frozen=True)
class RareValue(OnFeatures):
    kind: ClassVar[PatternKind] = "rare_value"
    indexes: tuple[int]
    limit: int
    """Flag a value that this many other rows have, or fewer; -1 where new values are routine."""
    slips: np.ndarray
    """The codes of the values that look like misspellings."""
    spelling: Spelling | None

    @classmethod
    def fit(cls, sample: Encoded, index: int, clean: bool) -> "RareValue | None":
        feature = sample.features[index]
        assert feature.values is not None
        counts = feature.counts[: feature.missing]
        slips, spelling = np.empty(0, np.intp), None
        if feature.kind == "text":
            spelling = Spelling.fit(feature)
            few = np.flatnonzero(counts <= max(FEW, SLIP_SHARE * feature.rows))
            slips = few[spelling.meant(feature.values.take(few), counts[few]) >= 0]
        limit = _limit(np.delete(counts, slips), feature.rows, clean)
        if (
            feature.kind == "number"
            and np.count_nonzero(counts == 1) > 1
            and _has_fractions(feature)
        ):
            return None
        if spelling and spelling.crowded:
            slips, spelling = (
                slips[(counts[slips] <= ALMOST_NEVER * feature.rows) & (limit >= 0)],
                None,
            )
        return cls((index,), limit, slips, spelling) if limit >= 0 or spelling else None

    def find(self, rows: Encoded, in_sample: bool) -> np.ndarray:
        feature, coded = rows.features[self.indexes[0]], rows.coded(*self.indexes)
        wanted = self._flagged(feature, feature.counts - in_sample)[coded.mapping]
        if self.limit < 0 and self.spelling:
            unseen = np.flatnonzero(coded.mapping > feature.missing)
            texts = rows.chunk.levels(feature.name).text.take(unseen)
            wanted[unseen] = self.spelling.meant(texts, np.zeros(len(unseen))) >= 0
        return positions_of(coded.local, wanted)

    def reasons(self, rows: Encoded, positions: np.ndarray) -> pa.Array:
        feature = rows.features[self.indexes[0]]

        def describe(value: str | None, code: int) -> str:
            reason = value_reason(feature, value, code)
            if self.spelling and (code > feature.missing or code in self.slips):
                meant = self.spelling.meant(pa.array([value]), feature.counts[[code]])[0]
                if meant >= 0:
                    common = shortened(self.spelling.common[meant])
                    return f"{reason}; close to {common}, {self.spelling.counts[meant]:,} rows"
            return reason

        return for_each_value(rows, self.indexes[0], positions, describe)

    def is_severe(self, rows: Encoded, positions: np.ndarray) -> bool:
        """In a column that has no rare values, or a misspelling in any."""
        feature = rows.features[self.indexes[0]]
        if feature.counts[: feature.missing].min(initial=feature.rows) > FEW:
            return True
        values = values_at(rows, self.indexes[0], positions).unique()
        return bool(
            self.spelling and (self.spelling.meant(values, np.zeros(len(values))) >= 0).any()
        )

    def describe(self, features: list[Feature]) -> str:
        return f"{features[self.indexes[0]].name} has a value never or almost never seen"

    def past_rows(self, day: DayCounts) -> int:
        feature, counts = day.features[self.indexes[0]], day.counts(*self.indexes)
        if counts is None:
            return 0
        return int(counts[self._flagged(feature, feature.counts - counts)].sum())

    def _flagged(self, feature: Feature, others: np.ndarray) -> np.ndarray:
        flagged = np.maximum(others, 0) <= self.limit
        flagged[self.slips] = True
        flagged[feature.missing] = False
        return flagged


def _has_fractions(feature: Feature) -> bool:
    """Such numbers are amounts, however few: another between them is no news."""
    return bool(pc.any(pc.match_substring(feature.values, ".")).as_py())


def _limit(counts: np.ndarray, rows: int, clean: bool) -> int:
    once = np.count_nonzero(counts == 1)
    long_tail = np.count_nonzero((counts > 1) & (counts <= FEW)) >= 10
    if once >= 3 and (long_tail or once > ROUTINE_NOVELTY[clean] * rows):
        return -1
    # A scored row that the baseline counted is one of its value's own rows.
    in_sample = not clean
    ceiling = int(ALMOST_NEVER * rows)
    few = counts[(counts > in_sample) & (counts <= ceiling + in_sample)] - in_sample
    held = np.cumsum(np.bincount(few, few + in_sample, ceiling + 1))
    return int(np.count_nonzero(held <= RARE_ROWS * rows)) - 1
