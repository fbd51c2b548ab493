"""The counts of the tables over several columns, and what they add to a score."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from avf.methods.subspace.splits import Block, Splits
from avf.serial import stored

FIXED_POINT = 1 << 11
"""The most that lets every logarithm fit in 16 bits."""
SMOOTHING = 1e-4
SUSPECT_SHARE = 0.05
SUSPECT_WEIGHT = 1 / 32
"""The most unusual rows count for little, so that a group of outliers cannot hide each other."""


@stored("joint_tables")
@dataclass(frozen=True)
class JointTables:
    """`matrix` is the feature matrix: quantized values, with shape (axes, rows)."""

    splits: Splits
    logs: np.ndarray
    """For each table and cell, the logarithm of its share of the sample, in fixed point."""
    fixed_point: int
    smoothing: float

    @classmethod
    def fit(cls, splits: Splits, matrix: np.ndarray) -> "JointTables":
        """Count the sample, then count it again with its most unusual rows all but left out."""
        blocks = list(splits.cells(matrix))
        counts = np.zeros((splits.tables, 1 << splits.depth))
        for tables, _, cells in blocks:
            counts[tables] += _counted(cells, splits.depth)
        totals = _totals(_logs(counts), blocks, matrix.shape[1])
        suspect = totals < np.sort(totals)[int(SUSPECT_SHARE * len(totals))]
        for tables, rows, cells in blocks:
            counts[tables] -= (1 - SUSPECT_WEIGHT) * _counted(cells[:, suspect[rows]], splits.depth)
        return cls(splits, _logs(counts), FIXED_POINT, SMOOTHING)

    def totals(self, matrix: np.ndarray) -> np.ndarray:
        """For each row, the sum of its cells' `logs`."""
        return _totals(self.logs, self.splits.cells(matrix), matrix.shape[1])

    def contributions(self, matrix: np.ndarray) -> np.ndarray:
        """For each axis and row, how much more it takes from the mean log than it usually does.

        A cell's share is a product: for each split in turn, the share of the rows alike so far
        that also fall on its side. So the logarithm divides exactly among the splits.
        """
        costs = self._costs()
        contributions = np.zeros(matrix.shape)
        for tables, rows, cells in self.splits.cells(matrix):
            for depth, axes in enumerate(self.splits.axes[:, tables]):
                found = costs[depth][tables].take(cells >> (self.splits.depth - 1 - depth))
                for axis, line in zip(axes.tolist(), found, strict=True):
                    contributions[axis, rows] += line
        return contributions / self.splits.tables

    def _costs(self) -> list[np.ndarray]:
        """For each split, table and path up to it: its cost, less the average."""
        alike = (np.exp(self.logs / self.fixed_point) - self.smoothing).clip(0)
        costs = []
        for _ in range(self.splits.depth):
            before = alike[:, ::2] + alike[:, 1::2]
            cost = np.log((before.repeat(2, axis=1) + self.smoothing) / (alike + self.smoothing))
            costs.append(cost - (cost * alike).sum(axis=1, keepdims=True))
            alike = before
        return costs[::-1]


def _totals(logs: np.ndarray, blocks: Iterable[Block], count: int) -> np.ndarray:
    totals = np.zeros(count, np.int64)
    for tables, rows, cells in blocks:
        # No cell is out of bounds, and "wrap" skips the slower check for it.
        totals[rows] += logs[tables].take(cells, mode="wrap").sum(axis=0, dtype=np.int32)
    return totals


def _counted(cells: np.ndarray, depth: int) -> np.ndarray:
    return np.bincount(cells.ravel(), minlength=len(cells) << depth).reshape(len(cells), -1)


def _logs(counts: np.ndarray) -> np.ndarray:
    return np.rint(np.log(counts / counts[0].sum() + SMOOTHING) * FIXED_POINT).astype(np.int16)
