"""Two common values that do not go together, where one column nearly determines the other."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa

from avf.codes import joint_key, positions_of
from avf.features import Encoded, Feature
from avf.reasons import shortened
from avf.results import PatternKind
from avf.serial import stored
from avf.summary import Summary
from avf.values import counted

MOST_COLUMNS = 64
MOST_RULES = 24
MOST_CELLS = 1 << 18
SEARCH_ROWS = 1 << 14
DISAGREEMENT = 0.08
"""Two rows that agree on the first column differ on the second at most this often..."""
GAIN = 0.2
"""...and at most this fraction as often as any two rows do."""
SUPPORT = 4
USUAL_PARTNER = 0.9
RARE_PARTNER = 0.02
MOST_BROKEN = {True: 0.002, False: 0.012}
"""A rule that this share of a baseline breaks, clean or not, is no rule."""


@stored
@dataclass(frozen=True)
class BrokenPair:
    kind: ClassVar[PatternKind] = "broken_pair"
    indexes: tuple[int, int]
    counts: np.ndarray
    """Rows by the first feature's code and the second's."""

    def holds(self, features: list[Feature], clean: bool) -> bool:
        broken = self.counts[self._broken(features, own=True)].sum()
        return bool(broken <= max(2, MOST_BROKEN[clean] * self.counts.sum()))

    def find(self, rows: Encoded, own: bool) -> np.ndarray:
        first, second = (rows.coded(index) for index in self.indexes)
        broken = self._broken(rows.features, own)
        if own:
            broken &= self.counts > 0
        if len(first.meaning) * len(second.meaning) > MOST_CELLS:
            return positions_of(_keys(rows, self.indexes), broken.ravel())
        local = broken[np.ix_(first.meaning, second.meaning)]
        if not local.any():
            return np.empty(0, np.intp)
        return positions_of(joint_key([first.local, second.local], local.shape), local.ravel())

    def reasons(self, rows: Encoded, positions: np.ndarray) -> pa.Array:
        codes = [rows.coded(index).at(positions).astype(np.intp) for index in self.indexes]
        cells, of_row = np.unique(joint_key(codes, self.counts.shape), return_inverse=True)
        texts = [self._reason(rows.features, *divmod(int(c), self.counts.shape[1])) for c in cells]
        return pa.array(texts, pa.string()).take(of_row)

    def describe(self, features: list[Feature]) -> str:
        first, second = (features[index].name for index in self.indexes)
        return f"{second} does not go with {first}"

    def past_rows(self, features: list[Feature], day: Summary) -> None:
        return None

    def _broken(self, features: list[Feature], own: bool) -> np.ndarray:
        first, second = (features[index] for index in self.indexes)
        others = self.counts.sum(axis=1, keepdims=True) - own
        usual = self.counts.max(axis=1, keepdims=True)
        settled = (others >= SUPPORT) & (usual >= USUAL_PARTNER * others)
        broken = settled & (self.counts - own <= RARE_PARTNER * others)
        broken &= second.counts >= max(SUPPORT, second.rows / 5000)
        broken[first.missing :] = False
        broken[:, second.missing :] = False
        return broken

    def _reason(self, features: list[Feature], code: int, partner: int) -> str:
        first, second = (features[index] for index in self.indexes)
        counts = self.counts[code]
        usual = int(counts.argmax())
        noun = "row" if self.counts.sum() >= first.rows else "sampled row"
        return (
            f"{_named(first, code)} with {_named(second, partner)}: {counts[partner]:,} of "
            f"{counted(int(counts.sum()), noun)} with that {first.name}; "
            f"{counts[usual]:,} have {_named(second, usual)}"
        )


def count_pairs(rules: list[tuple[int, int]], rows: Encoded) -> list[np.ndarray]:
    tables = []
    for rule in rules:
        first, second = (rows.features[index].size for index in rule)
        tables.append(np.bincount(_keys(rows, rule), minlength=first * second).reshape(first, -1))
    return tables


def find_rules(sample: Encoded) -> list[tuple[int, int]]:
    """The pairs of features where the first nearly determines the second, surest first."""
    features = sample.features
    varied = [i for i, f in enumerate(features) if f.counts.max() < f.rows and f.size < 1 << 16]
    varied = sorted(varied, key=lambda index: features[index].bins is not None)[:MOST_COLUMNS]
    if all(features[index].bins for index in varied):
        return []
    # Shuffled, as neighbouring rows agree more often than any two do.
    chosen = np.random.default_rng(0).permutation(sample.count)[:SEARCH_ROWS]
    codes = np.array([sample.coded(index).at(chosen) for index in varied], np.uint16)
    by_chance = np.array([1 - np.sum((np.bincount(row) / len(row)) ** 2) for row in codes])
    by_row = np.ascontiguousarray(codes.T)

    found = []
    for position, first in enumerate(varied):
        if features[first].bins:
            continue
        order = np.argsort(codes[position], kind="stable")
        ordered = codes[position, order]
        alike = np.flatnonzero(
            (ordered[1:] == ordered[:-1]) & (ordered[1:] < features[first].missing)
        )
        if len(alike) < 30:
            continue
        differ = (by_row[order[alike]] != by_row[order[alike + 1]]).mean(axis=0)
        near = (differ <= DISAGREEMENT) & (differ <= GAIN * by_chance) & (by_chance > 0.05)
        for other in np.flatnonzero(near):
            second = varied[other]
            if second != first and features[first].size * features[second].size <= MOST_CELLS:
                binned = features[second].bins is not None
                found.append((binned, differ[other] / by_chance[other], first, second))
    return [(first, second) for *_, first, second in sorted(found)[:MOST_RULES]]


def _keys(rows: Encoded, indexes: tuple[int, int]) -> np.ndarray:
    return joint_key([rows.codes(i) for i in indexes], [rows.features[i].size for i in indexes])


def _named(feature: Feature, code: int) -> str:
    label = shortened(feature.label(code))
    if code == feature.missing:
        return f"{feature.name} missing"
    return f"{feature.name} {'in' if feature.bins or feature.kind == 'time' else '='} {label}"
