"""Columns as checks read them: one at a time, and keys in buckets that fit in memory."""

from collections.abc import Sequence
from copy import copy

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avf.table.chunks import Chunk
from avf.table.values import as_text, plain_type

KEYS_AT_ONCE = 10_000_000


def fresh(chunk: Chunk) -> Chunk:
    """A chunk holds what it has decoded, and is not to be shared between threads."""
    (own := copy(chunk)).release()
    return own


def read_column(chunk: Chunk, name: str) -> pa.Array:
    array = fresh(chunk).read(name)
    if pa.types.is_time(array.type):  # GX has no times of day, and their text sorts alike.
        return as_text(array)
    # To pandas NaN is missing, so it must be counted as such here too.
    if pa.types.is_floating(array.type) and pc.any(nan := pc.is_nan(array)).as_py():
        return pc.if_else(nan, None, array)
    return array


def joined(arrays: Sequence[pa.Array]) -> pa.ChunkedArray:
    return pa.chunked_array([array.cast(plain_type(array.type)) for array in arrays])


def count_buckets(rows: int) -> int:
    return max(1, -(-rows // KEYS_AT_ONCE))


def read_bucket(
    chunks: Sequence[Chunk], names: Sequence[str], key: Sequence[str], bucket: int, buckets: int
) -> tuple[pa.Table, np.ndarray]:
    """The rows whose key falls in one bucket, and their positions. Equal keys share a bucket."""
    tables, positions = [], []
    for chunk in chunks:
        table = pa.table({name: joined([read_column(chunk, name)]) for name in names})
        inside = np.arange(chunk.count)
        if buckets > 1:
            from pandas.util import hash_pandas_object

            texts = pa.table({name: as_text(table[name]) for name in key}).to_pandas()
            hashes = hash_pandas_object(texts, index=False).to_numpy()
            inside = np.flatnonzero(hashes % np.uint64(buckets) == bucket)
            table = table.take(inside)
        tables.append(table)
        positions.append(inside + chunk.start)
    return pa.concat_tables(tables), np.concatenate(positions)
