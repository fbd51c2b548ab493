"""Counting the rows of each pair of a key and a value."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avf.counting.roles import Kind
from avf.table.chunks import Chunk
from avf.table.codes import joint_key
from avf.table.values import whole

MOST_PAIRS = 1 << 19
KEY_WEIGHT = 30
"""A key counts for at most this many rows."""


@dataclass(frozen=True)
class Dependency:
    key: str
    column: str
    key_kind: Kind
    column_kind: Kind
    varied: bool
    """Two keys seldom share a value, so rows do not agree by chance."""

    @property
    def texts(self) -> int:
        return (self.key_kind == "text") + (self.column_kind == "text")


class Groups:
    """The pairs in the order of their keys, with each key's usual value first.

    By pair: `key` and `code` number its texts, `overall` is its value's rows under all keys,
    `usual` is its key's first pair, and `minor` says that it is another. By key: `first`, `sizes`.
    """

    def __init__(self, pairs: pa.Table) -> None:
        keys, values = (pc.dictionary_encode(whole(pairs[name])) for name in ("key", "value"))
        # Ties go by the value's text, which does not depend on how the rows were split.
        ascending = pc.sort_indices(values.dictionary).to_numpy()
        texts, code = values.dictionary.take(ascending), np.argsort(ascending)[values.indices]
        joint = keys.indices.to_numpy().astype(np.int64) * len(texts) + code
        joint, line = np.unique(joint, return_inverse=True)
        key, code = np.divmod(joint, len(texts))
        rows = np.bincount(line, pairs["rows"].to_numpy()).astype(np.int64)
        overall = np.bincount(code, rows)[code]
        order = np.lexsort([-overall, -rows, key])
        self.key, self.code = key[order], code[order]
        self.keys, self.values = keys.dictionary.take(self.key), texts.take(self.code)
        self.rows, self.overall = rows[order], overall[order]
        self.minor = np.append(False, self.key[1:] == self.key[:-1])
        self.first = np.flatnonzero(~self.minor)
        self.usual = self.first[self.key]
        self.sizes = self.by_key(self.rows)
        self.size = self.sizes[self.key]
        # Another row's value, put in by mistake, shows only where it is not the key's own.
        self.exposure = 1 - self.overall[self.first] / (self.rows.sum() + 1)
        self.mean_exposure = self.typical(self.exposure) or 1

    def by_key(self, numbers: np.ndarray) -> np.ndarray:
        return np.add.reduceat(numbers.astype(np.int64), self.first)

    def share(self, chosen: np.ndarray) -> float:
        """Of a typical key's rows, in the chosen pairs."""
        return self.typical(self.by_key(self.rows * chosen) / self.sizes)

    def typical(self, of_keys: np.ndarray) -> float:
        weights = np.minimum(self.sizes, KEY_WEIGHT) * (self.sizes > 1)
        return float(of_keys @ weights / max(1, weights.sum()))


def count_pairs(chunk: Chunk, key: str, column: str) -> pa.Table:
    """Columns `key`, `value` and `rows`. A pair may repeat. A row that lacks either is left out."""
    keys, values = chunk.levels(key), chunk.levels(column)
    sizes = len(keys.values), len(values.values)
    joint = joint_key([keys.codes, values.codes], sizes)
    if sizes[0] * sizes[1] <= 4 * chunk.count:
        counts = np.bincount(joint)
        pairs = np.flatnonzero(counts)
        counts = counts[pairs]
    else:
        pairs, counts = np.unique(joint, return_counts=True)
    first, second = np.divmod(pairs.astype(np.int64), sizes[1])
    columns = {"key": keys.text.take(first), "value": values.text.take(second), "rows": counts}
    return pa.table(columns).drop_null()


def add_pairs(parts: list[pa.Table | None]) -> pa.Table | None:
    """One line for each pair; None where there are too many to hold."""
    if any(part is None for part in parts):
        return None
    grouped = pa.concat_tables(parts).group_by(["key", "value"], use_threads=False)
    total = grouped.aggregate([("rows", "sum")]).rename_columns({"rows_sum": "rows"})
    return total if len(total) <= MOST_PAIRS else None
