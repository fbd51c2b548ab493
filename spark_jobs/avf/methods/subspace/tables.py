"""The counts of the tables over several columns, and what they add to a score."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from avf.methods.subspace.questions import CELLS, DEPTH, TABLES, Block, Questions
from avf.serial import stored

FIXED_POINT = 1 << 11
"""The most that lets every logarithm fit in 16 bits."""
SMOOTHING = 1e-4
SUSPECT_SHARE = 0.05
SUSPECT_WEIGHT = 1 / 32
"""The most unusual rows count for little, so that a group of outliers cannot hide each other."""


@stored
@dataclass(frozen=True)
class JointTables:
    """`places` has a line of narrowed values per axis, and a place in it per row."""

    questions: Questions
    logs: np.ndarray
    """For each table and cell, the logarithm of its share of the sample, in fixed point."""

    @classmethod
    def fit(cls, questions: Questions, places: np.ndarray) -> "JointTables":
        """Count the sample, then count it again with its most unusual rows all but left out."""
        blocks = list(questions.cells(places))
        counts = np.zeros((TABLES, CELLS))
        for tables, _, cells in blocks:
            counts[tables] += _counted(cells)
        totals = _totals(_logs(counts), blocks, places.shape[1])
        suspect = totals < np.sort(totals)[int(SUSPECT_SHARE * len(totals))]
        for tables, rows, cells in blocks:
            counts[tables] -= (1 - SUSPECT_WEIGHT) * _counted(cells[:, suspect[rows]])
        return cls(questions, _logs(counts))

    def totals(self, places: np.ndarray) -> np.ndarray:
        """For each row, the sum of its cells' `logs`."""
        return _totals(self.logs, self.questions.cells(places), places.shape[1])

    def shortfalls(self, places: np.ndarray) -> np.ndarray:
        """For each axis and row, how much more it takes from the mean log than it usually does.

        A cell's share is a product: for each question in turn, the share of the rows alike so far
        that also answer it alike. So the logarithm splits exactly among the questions.
        """
        costs = self._costs()
        shortfalls = np.zeros(places.shape)
        for tables, rows, cells in self.questions.cells(places):
            for depth, axes in enumerate(self.questions.axes[:, tables]):
                found = costs[depth][tables].take(cells >> (DEPTH - 1 - depth))
                for axis, line in zip(axes.tolist(), found, strict=True):
                    shortfalls[axis, rows] += line
        return shortfalls / TABLES

    def _costs(self) -> list[np.ndarray]:
        """For each question, table and run of answers up to it: its cost, less the average."""
        alike = (np.exp(self.logs / FIXED_POINT) - SMOOTHING).clip(0)
        costs = []
        for _ in range(DEPTH):
            before = alike[:, ::2] + alike[:, 1::2]
            cost = np.log((before.repeat(2, axis=1) + SMOOTHING) / (alike + SMOOTHING))
            costs.append(cost - (cost * alike).sum(axis=1, keepdims=True))
            alike = before
        return costs[::-1]


def _totals(logs: np.ndarray, blocks: Iterable[Block], count: int) -> np.ndarray:
    totals = np.zeros(count, np.int64)
    for tables, rows, cells in blocks:
        # No cell is out of bounds, and "wrap" skips the slower check for it.
        totals[rows] += logs[tables].take(cells, mode="wrap").sum(axis=0, dtype=np.int32)
    return totals


def _counted(cells: np.ndarray) -> np.ndarray:
    return np.bincount(cells.ravel(), minlength=len(cells) * CELLS).reshape(-1, CELLS)


def _logs(counts: np.ndarray) -> np.ndarray:
    return np.rint(np.log(counts / counts[0].sum() + SMOOTHING) * FIXED_POINT).astype(np.int16)
