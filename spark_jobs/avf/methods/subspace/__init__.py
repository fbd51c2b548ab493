"""Subspace counts: the mean log share of a row's cell, over tables of a few random columns."""

from dataclasses import dataclass, replace

import numpy as np

from avf.counting.features import Encoded
from avf.counting.reasons import Blame
from avf.methods.subspace.axes import (
    Axis,
    NumberAxis,
    axes_of,
    finite_sorted,
    has_magnitude,
    narrowed,
)
from avf.methods.subspace.evidence import Evidence
from avf.methods.subspace.questions import TABLES, Questions
from avf.methods.subspace.rarities import FarNumbers, RareValues, rarities_of
from avf.methods.subspace.tables import FIXED_POINT, JointTables
from avf.methods.subspace.weights import weights_of
from avf.options import Options
from avf.serial import stored

MOST_SUSPECTS = 4
LEAST_BLAME = 0.15
"""Of the worst column's blame. A column with less is not named."""


@stored
@dataclass(frozen=True)
class Subspace:
    axes: list[Axis]
    tables: JointTables
    rarities: list[RareValues | FarNumbers]
    evidence: Evidence

    @classmethod
    def fit(cls, sample: Encoded, options: Options) -> "Subspace":
        ordered = [
            finite_sorted(sample.numbers(index)) if has_magnitude(feature) else np.empty(0)
            for index, feature in enumerate(sample.features)
        ]
        columns = list(zip(range(len(ordered)), sample.features, ordered, strict=True))
        axes = [axis for column in columns for axis in axes_of(*column)]
        values = np.array([axis.values(sample) for axis in axes])
        is_number = np.array([isinstance(axis, NumberAxis) for axis in axes])
        questions = Questions.draw(values, is_number, weights_of(values, is_number))

        asked, renumbered = np.unique(questions.axes, return_inverse=True)
        tables = JointTables.fit(replace(questions, axes=renumbered), narrowed(values[asked]))
        rarities = [rarity for column in columns for rarity in rarities_of(*column)]
        return cls([axes[i] for i in asked], tables, rarities, Evidence.fit(sample, ordered))

    def scores(self, rows: Encoded) -> np.ndarray:
        total = self.tables.totals(self._places(rows))
        for rarity in self.rarities:
            positions, penalties = rarity.find(rows)
            total[positions] -= penalties * TABLES
        return total / (TABLES * FIXED_POINT)

    def blame(self, rows: Encoded, tail: str) -> list[list[Blame]]:
        blame = self._shortfalls(rows) * (1 if tail == "low" else -1)
        worst = np.argsort(-blame, axis=1, kind="stable")[:, :MOST_SUSPECTS]
        suspects = [
            [first, *(index for index in rest if row[index] > LEAST_BLAME * abs(row[first]))]
            for row, (first, *rest) in zip(blame, worst.tolist(), strict=True)
        ]
        return self.evidence.blames(rows, suspects, low=tail == "low")

    def _places(self, rows: Encoded) -> np.ndarray:
        places = np.empty((len(self.axes), rows.count), np.int16)
        for line, axis in zip(places, self.axes, strict=True):
            line[:] = axis.values(rows, narrowed)
        return places

    def _shortfalls(self, rows: Encoded) -> np.ndarray:
        """For each row and feature, how much more it takes from the score than it usually does."""
        shortfalls = np.zeros((len(rows.features), rows.count), np.float32)
        features = [axis.feature for axis in self.axes]
        np.add.at(shortfalls, features, self.tables.shortfalls(self._places(rows)))
        for rarity in self.rarities:
            positions, penalties = rarity.find(rows)
            shortfalls[rarity.feature, positions] += penalties / FIXED_POINT
        return shortfalls.T
