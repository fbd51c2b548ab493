"""Subspace counts: the mean log share of a row's cell, over tables of a few random columns."""

from dataclasses import dataclass

import numpy as np

from avf.codes import joint_key
from avf.features import Encoded
from avf.methods import Blame
from avf.methods.avf import FIXED_POINT, LogFrequency
from avf.options import Options
from avf.serial import stored

TABLES = 64
MAX_CELLS = 16


@stored
@dataclass(frozen=True)
class Subspace:
    cells: list[np.ndarray]
    """For each feature, each code's cell: the most common codes have their own."""
    subspaces: np.ndarray
    tables: np.ndarray
    columns: LogFrequency

    @classmethod
    def fit(cls, sample: Encoded, options: Options) -> "Subspace":
        ranks = [np.argsort(np.argsort(-f.counts, kind="stable")) for f in sample.features]
        cells = [np.minimum(rank, MAX_CELLS - 1).astype(np.uint8) for rank in ranks]
        random, width = np.random.default_rng(0), min(3, len(cells))
        subspaces = np.array([random.choice(len(cells), width, False) for _ in range(TABLES)])
        keys = _keys(sample, cells, subspaces)
        counts = np.array([np.bincount(key, minlength=MAX_CELLS**width) for key in keys])
        tables = np.rint(np.log(counts / sample.count + 1 / 128) * FIXED_POINT).astype(np.int64)
        return cls(cells, subspaces, tables, LogFrequency.fit(sample, options))

    def scores(self, rows: Encoded) -> np.ndarray:
        total = np.zeros(rows.count, np.int64)
        for table, key in zip(self.tables, _keys(rows, self.cells, self.subspaces), strict=True):
            total += table.take(key)
        return total / (TABLES * FIXED_POINT)

    def blame(self, rows: Encoded, tail: str) -> list[list[Blame]]:
        return self.columns.blame(rows, tail)


def _keys(rows: Encoded, cells: list[np.ndarray], subspaces: np.ndarray) -> list[np.ndarray]:
    columns = {i: rows.coded(i).lookup(cells[i]) for i in np.unique(subspaces).tolist()}
    return [joint_key([columns[i] for i in s], [MAX_CELLS] * len(s)) for s in subspaces]
