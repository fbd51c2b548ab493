"""Counting the rows of each pair of a key and a value."""

import numpy as np
import pyarrow as pa

from avf.table.chunks import Chunk
from avf.table.codes import joint_key

MOST_PAIRS = 1 << 19


def count_pairs(chunk: Chunk, key: str, column: str) -> pa.Table:
    """Columns `key`, `value` and `rows`. A row that lacks either is left out."""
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
