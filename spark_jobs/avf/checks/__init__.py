"""Checks for single bad cells and pairs, which a summed score would bury.

Each check is one pattern. Its thresholds come from the baseline. A baseline that is `clean` is
other data, taken to show what is normal; otherwise it is the scored rows, faults and all.
"""

from typing import Protocol

import numpy as np
import pyarrow as pa

from avf.counting.features import Encoded, Feature
from avf.results import PatternKind
from avf.table.values import share_text


class Check(Protocol):
    """A fitted check. It is not saved with its model."""

    @property
    def kind(self) -> PatternKind: ...

    def columns(self, features: list[Feature]) -> list[str]:
        """Those that it looks at. The last is the one that it blames."""

    def find(self, rows: Encoded, in_sample: bool) -> np.ndarray:
        """The positions of the rows to flag. `in_sample` rows are those the baseline counted."""

    def reasons(self, rows: Encoded, positions: np.ndarray) -> pa.Array: ...

    def describe(self, features: list[Feature]) -> str:
        """What the flagged rows have in common."""


class OnFeatures:
    """A check of scored columns, which it knows by their indexes among the features."""

    indexes: tuple[int, ...]

    def columns(self, features: list[Feature]) -> list[str]:
        return [features[index].name for index in self.indexes]


class OnColumns:
    """A check of any columns, scored or not, which it knows by name."""

    names: tuple[str, ...]

    def columns(self, features: list[Feature]) -> list[str]:
        return list(self.names)


def share_of_sample(share: float, rows: int) -> str:
    """A large table was only sampled, and may have an exception where the sample has none."""
    return share_text(min(share, 0.9999) if rows > 1000 else share)


def pattern_id(kind: PatternKind, columns: list[str]) -> str:
    return f"{kind}:{'+'.join(columns)}"
