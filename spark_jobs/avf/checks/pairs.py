"""Two common values that do not go together, where one column nearly determines the other."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pyarrow as pa

from avf.checks import OnFeatures
from avf.counting.features import DayCounts, Encoded, Feature
from avf.counting.reasons import level_statement
from avf.results import PatternKind
from avf.table.codes import joint_key, positions_of
from avf.table.values import counted

MOST_CELLS = 1 << 19
SUPPORT = 4
WELL_SUPPORTED = 50
RARE_PARTNER = {True: 0.002, False: 0.01}
"""Of the other rows with the first value, in a clean baseline or not, at most this share has the
second..."""
STRAYING = 0.08
"""...and at most this share has any so rare a second value."""


@dataclass(frozen=True)
class BrokenPair(OnFeatures):
    kind: ClassVar[PatternKind] = "broken_pair"
    indexes: tuple[int, int]
    partners: np.ndarray
    """The second feature's common codes."""
    counts: np.ndarray
    """Rows by the first feature's code, and by partner. The last column is for all other codes."""
    clean: bool

    @classmethod
    def uncounted(
        cls, features: list[Feature], first: int, second: int, clean: bool
    ) -> "BrokenPair | None":
        counts = features[second].counts[: features[second].missing]
        partners = np.flatnonzero(counts >= max(SUPPORT, features[second].rows / 2000))
        if len(partners) < 2 or features[first].size * (len(partners) + 1) > MOST_CELLS:
            return None
        return cls(
            (first, second), partners, np.zeros((features[first].size, len(partners) + 1)), clean
        )

    def count(self, rows: Encoded) -> np.ndarray:
        keys, cells = self._cells(rows)
        local = np.bincount(keys, minlength=len(cells))
        return np.bincount(cells, local, self.counts.size).reshape(self.counts.shape)

    def counted(self, counts: np.ndarray) -> "BrokenPair":
        return replace(self, counts=counts.astype(np.min_scalar_type(-int(counts.sum()))))

    def find(self, rows: Encoded, in_sample: bool) -> np.ndarray:
        broken = self._broken(rows.features, in_sample) & (self.counts >= in_sample)
        if not broken.any():
            return np.empty(0, np.intp)
        keys, cells = self._cells(rows)
        return positions_of(keys, broken.ravel()[cells])

    def reasons(self, rows: Encoded, positions: np.ndarray) -> pa.Array:
        first, second = (rows.coded(index).at(positions) for index in self.indexes)
        keys = np.ravel_multi_index((first, self._slots(rows.features)[second]), self.counts.shape)
        cells, of_row = np.unique(keys, return_inverse=True)
        texts = [self._reason(rows.features, *divmod(int(c), self.counts.shape[1])) for c in cells]
        return pa.array(texts, pa.string()).take(of_row)

    def is_severe(self, rows: Encoded, positions: np.ndarray) -> bool:
        """Where the rule has had no exception, and a value with much support breaks it."""
        supports = self.counts.sum(axis=1)[rows.coded(self.indexes[0]).at(positions)]
        exceptions = self.counts[self._broken(rows.features, in_sample=True)].any()
        return bool(not exceptions and supports.max() >= WELL_SUPPORTED)

    def describe(self, features: list[Feature]) -> str:
        first, second = (features[index].name for index in self.indexes)
        return f"{second} does not go with {first}"

    def past_rows(self, day: DayCounts) -> None:
        return None

    def _slots(self, features: list[Feature]) -> np.ndarray:
        slots = np.full(features[self.indexes[1]].size, len(self.partners))
        slots[self.partners] = np.arange(len(self.partners))
        return slots

    def _cells(self, rows: Encoded) -> tuple[np.ndarray, np.ndarray]:
        """A key for each row, and each key's cell of `counts`."""
        first, second = (rows.coded(index) for index in self.indexes)
        width, slots = self.counts.shape[1], self._slots(rows.features)
        if len(first.mapping) * len(second.mapping) > 1 << 16:
            keys = first.lookup(np.arange(len(self.counts)) * width) + second.lookup(slots)
            return keys, np.arange(self.counts.size)
        cells = np.add.outer(first.mapping.astype(np.intp) * width, slots[second.mapping])
        return joint_key([first.local, second.local], cells.shape), cells.ravel()

    def _broken(self, features: list[Feature], in_sample: bool) -> np.ndarray:
        counts = self.counts[:, :-1]
        others = counts.sum(axis=1, keepdims=True) - in_sample
        one_exception = others >= WELL_SUPPORTED
        rare = counts - in_sample <= np.maximum(RARE_PARTNER[self.clean] * others, one_exception)
        straying = (counts * rare).sum(axis=1, keepdims=True) - in_sample
        # A value with several usual partners needs more rows to show that it has no other.
        usual = (~rare).sum(axis=1, keepdims=True)
        settled = (others >= SUPPORT * usual**3) & (straying <= STRAYING * others) & (usual > 0)
        settled[features[self.indexes[0]].missing :] = False
        return np.pad(settled & rare, [(0, 0), (0, 1)])

    def _reason(self, features: list[Feature], code: int, slot: int) -> str:
        first, second = (features[index] for index in self.indexes)
        counts = self.counts[code]
        usual = int(counts[:-1].argmax())
        noun = "row" if self.counts.sum() >= first.rows else "sampled row"
        return (
            f"{level_statement(first, code)} with {level_statement(second, self.partners[slot])}: "
            f"{counts[slot]:,} of {counted(int(counts.sum()), noun)} with that {first.name}; "
            f"{counts[usual]:,} have {level_statement(second, self.partners[usual])}"
        )
