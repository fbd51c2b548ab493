"""Extremely randomised trees that tell confirmed, dismissed and usual rows apart.

The trees are oblivious: all nodes of a level share one split, as in a subspace count table.
"""

from dataclasses import dataclass

import numpy as np

from avf.methods.subspace.axes import quantized
from avf.methods.subspace.splits import SEED, Splits
from avf.serial import stored

TREES = 48
DEPTH = 6
CANDIDATES = 12
"""Each split is the best of so many random ones."""
USUAL_WEIGHT = 25
"""Of all the usual rows together, in answers, unless there are many more of those."""
PRIOR = 0.3
"""The weight of a parent's shares in its children's, in answers. An empty leaf has just those."""
WHOLE = np.iinfo(np.uint8).max


@stored("trees")
@dataclass(frozen=True)
class Trees:
    splits: Splits
    leaves: np.ndarray
    """The confirmed and the dismissed share of each tree's leaves, in 255ths."""

    @classmethod
    def fit(
        cls, answers: np.ndarray, is_outlier: np.ndarray, usual: np.ndarray
    ) -> tuple["Trees", np.ndarray]:
        """From values with shape (axes, rows). Also gives the axes that the trees use."""
        values, count = np.hstack([answers, usual]), len(is_outlier)
        matrix = quantized(values)
        classes = np.append(~is_outlier, np.full(usual.shape[1], 2))
        weights = np.array([1, 1, max(USUAL_WEIGHT, count / 2) / usual.shape[1]])
        random, trees, shape = np.random.RandomState(SEED), np.arange(TREES), (TREES, CANDIDATES)
        leaf = np.zeros((TREES, 1, len(classes)), np.intp)
        axes, cuts, shares = [], [], np.zeros((TREES, 1, 2))
        for depth in range(1, DEPTH + 1):
            # A cut lies between an answered row and another row, answered or not.
            tried = random.randint(len(values), size=shape)
            one = values[tried, random.randint(count, size=shape)]
            others = np.where(random.random_sample(shape) < 0.5, count, len(classes))
            other = values[tried, (random.random_sample(shape) * others).astype(int)]
            at = quantized((one + (other - one) * random.random_sample(shape)).astype(np.float32))

            leaf = 2 * leaf + (matrix[tried] > at[..., None])
            held = _counted(leaf, classes, depth) * weights
            purity = (np.square(held).sum(axis=-1) / held.sum(axis=-1).clip(1e-9)).sum(axis=-1)
            best = purity.round(9).argmax(axis=1)
            axes.append(tried[trees, best])
            cuts.append(at[trees, best])
            leaf, held = leaf[trees, best][:, None], held[trees, best]
            shares = held[..., :2] + PRIOR * shares.repeat(2, axis=1)
            shares /= held.sum(axis=-1, keepdims=True) + PRIOR

        used, renumbered = np.unique(axes, return_inverse=True)
        leaves = np.rint(WHOLE * np.moveaxis(shares, -1, 0)).astype(np.uint8)
        return cls(Splits(renumbered, np.array(cuts)), leaves), used

    def shares(self, matrix: np.ndarray) -> np.ndarray:
        """The mean confirmed share of each row's leaves, and the mean dismissed share."""
        totals = np.zeros((2, matrix.shape[1]), np.int32)
        for trees, rows, cells in self.splits.cells(matrix):
            for total, leaves in zip(totals, self.leaves, strict=True):
                total[rows] += leaves[trees].take(cells).sum(axis=0, dtype=np.int32)
        return totals / (WHOLE * self.splits.tables)

    def neighbours(self, matrix: np.ndarray, others: np.ndarray) -> np.ndarray:
        """For each row, how many others share half as many leaves with it as the closest does."""
        shared = np.zeros((matrix.shape[1], others.shape[1]), np.uint8)
        for mine, theirs in zip(self._leaves_of(matrix), self._leaves_of(others), strict=True):
            shared += mine[:, None] == theirs
        return (shared > shared.max(axis=1, keepdims=True, initial=0) // 2).sum(axis=1)

    def _leaves_of(self, matrix: np.ndarray) -> np.ndarray:
        leaves = np.empty((self.splits.tables, matrix.shape[1]), np.uint16)
        for trees, rows, cells in self.splits.cells(matrix):
            leaves[trees, rows] = cells % (1 << self.splits.depth)
        return leaves


def _counted(leaf: np.ndarray, classes: np.ndarray, depth: int) -> np.ndarray:
    """For each tree, candidate and leaf, its rows of each of the three classes."""
    candidates = np.arange(TREES * CANDIDATES).reshape(TREES, CANDIDATES, 1)
    keys = ((candidates << depth) + leaf) * 3 + classes
    counts = np.bincount(keys.ravel(), minlength=3 * candidates.size << depth)
    return counts.reshape(TREES, CANDIDATES, -1, 3)
