"""A cell that is empty where nearly all are filled, or that holds a word among numbers."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa

from avf.checks import OnColumns, OnFeatures
from avf.counting.features import Encoded, Feature
from avf.counting.reasons import for_each_value, shortened, statement, value_reason
from avf.counting.roles import Kind
from avf.options import STRAY_PREFIX
from avf.results import PatternKind
from avf.table.chunks import Chunk
from avf.table.codes import positions_of
from avf.table.values import share_text

RARELY_MISSING = 1 / 500


@dataclass(frozen=True)
class Missing(OnFeatures):
    kind: ClassVar[PatternKind] = "missing"
    indexes: tuple[int]

    @classmethod
    def fit(cls, sample: Encoded, index: int, clean: bool) -> "Missing | None":
        feature = sample.features[index]
        others = feature.counts[feature.missing] - (not clean)
        return cls((index,)) if others <= RARELY_MISSING * feature.rows else None

    def find(self, rows: Encoded, in_sample: bool) -> np.ndarray:
        coded = rows.coded(*self.indexes)
        return positions_of(coded.local, coded.mapping == rows.features[self.indexes[0]].missing)

    def reasons(self, rows: Encoded, positions: np.ndarray) -> pa.Array:
        feature = rows.features[self.indexes[0]]
        return pa.repeat(value_reason(feature, None, feature.missing), len(positions))

    def describe(self, features: list[Feature]) -> str:
        feature = features[self.indexes[0]]
        share = share_text(feature.counts[feature.missing] / feature.rows)
        return f"{feature.name} missing, usually {share}"


@dataclass(frozen=True)
class Stray(OnFeatures):
    kind: ClassVar[PatternKind] = "stray"
    indexes: tuple[int]

    def find(self, rows: Encoded, in_sample: bool) -> np.ndarray:
        return _strays(rows.chunk, rows.features[self.indexes[0]].name)

    def reasons(self, rows: Encoded, positions: np.ndarray) -> pa.Array:
        feature = rows.features[self.indexes[0]]

        def describe(value: str | None, code: int) -> str:
            return f"{statement(feature, value, code)}: not a {_expected(feature.kind)}"

        return for_each_value(rows, self.indexes[0], positions, describe)

    def describe(self, features: list[Feature]) -> str:
        feature = features[self.indexes[0]]
        return f"{feature.name} is not a {_expected(feature.kind)}"


@dataclass(frozen=True)
class UnscoredStray(OnColumns):
    kind: ClassVar[PatternKind] = "stray"
    names: tuple[str]
    holds: Kind

    def find(self, rows: Encoded, in_sample: bool) -> np.ndarray:
        return _strays(rows.chunk, self.names[0])

    def reasons(self, rows: Encoded, positions: np.ndarray) -> pa.Array:
        cells = rows.chunk.values_at(STRAY_PREFIX + self.names[0], positions).to_pylist()
        expected = _expected(self.holds)
        return pa.array(
            [f"{self.names[0]} = {shortened(cell)}: not a {expected}" for cell in cells]
        )

    def describe(self, features: list[Feature]) -> str:
        return f"{self.names[0]} is not a {_expected(self.holds)}"


def _strays(chunk: Chunk, name: str) -> np.ndarray:
    if chunk.schema.get_field_index(STRAY_PREFIX + name) < 0:
        return np.empty(0, np.intp)
    return np.flatnonzero(chunk.column(STRAY_PREFIX + name).is_valid())


def _expected(kind: Kind) -> str:
    return kind if kind in ("time", "date") else "number"
