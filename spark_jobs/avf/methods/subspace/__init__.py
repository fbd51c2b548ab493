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
    quantized,
)
from avf.methods.subspace.explainer import Explainer
from avf.methods.subspace.penalties import FarNumbers, RareValues, penalties_of
from avf.methods.subspace.splits import Splits
from avf.methods.subspace.tables import JointTables
from avf.methods.subspace.weights import weights_of
from avf.options import Options
from avf.serial import stored

MOST_SUSPECTS = 4
LEAST_BLAME = 0.15
"""Of the worst column's blame. A column with less is not named."""


@stored("subspace")
@dataclass(frozen=True)
class Subspace:
    axes: list[Axis]
    tables: JointTables
    penalties: list[RareValues | FarNumbers]
    explainer: Explainer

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
        splits = Splits.draw(values, is_number, weights_of(values, is_number))

        used, renumbered = np.unique(splits.axes, return_inverse=True)
        tables = JointTables.fit(replace(splits, axes=renumbered), quantized(values[used]))
        penalties = [penalty for column in columns for penalty in penalties_of(*column)]
        return cls([axes[i] for i in used], tables, penalties, Explainer.fit(sample, ordered))

    def scores(self, rows: Encoded) -> np.ndarray:
        total = self.tables.totals(self._matrix(rows))
        for penalty in self.penalties:
            positions, amounts = penalty.find(rows)
            total[positions] -= amounts * self.tables.splits.tables
        return total / (self.tables.splits.tables * self.tables.fixed_point)

    def blame(self, rows: Encoded, tail: str) -> list[list[Blame]]:
        blame = self._contributions(rows) * (1 if tail == "low" else -1)
        worst = np.argsort(-blame, axis=1, kind="stable")[:, :MOST_SUSPECTS]
        suspects = [
            [first, *(index for index in rest if row[index] > LEAST_BLAME * abs(row[first]))]
            for row, (first, *rest) in zip(blame, worst.tolist(), strict=True)
        ]
        return self.explainer.blames(rows, suspects, low=tail == "low")

    def _matrix(self, rows: Encoded) -> np.ndarray:
        matrix = np.empty((len(self.axes), rows.count), np.int16)
        for line, axis in zip(matrix, self.axes, strict=True):
            line[:] = axis.values(rows, quantized)
        return matrix

    def _contributions(self, rows: Encoded) -> np.ndarray:
        """For each row and feature, how much more it takes from the score than it usually does."""
        contributions = np.zeros((len(rows.features), rows.count), np.float32)
        features = [axis.feature for axis in self.axes]
        np.add.at(contributions, features, self.tables.contributions(self._matrix(rows)))
        for penalty in self.penalties:
            positions, amounts = penalty.find(rows)
            contributions[penalty.feature, positions] += amounts / self.tables.fixed_point
        return contributions.T
