"""A 64-bit hash of each row, over every byte of every value, whatever batch the row came in."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from avf.table.values import is_text, whole

_ODD = np.uint64(0x9E3779B97F4A7C15)
_NULL = np.uint64(0xD1B54A32D192ED03)
_LOW_BYTES = np.array([2 ** (8 * count) - 1 for count in range(9)], np.uint64)
_SAMPLE = 512


class RowHasher:
    def __init__(self) -> None:
        self.size = 0
        """The bytes of the values so far. Unlike Arrow's count, it ignores how they were held."""

    def rows(self, columns: Iterable[pa.Array | pa.ChunkedArray], start: np.ndarray) -> np.ndarray:
        """Fold the columns into each row's hash so far."""
        hashes = start
        for column in columns:
            hashes = mixed(hashes ^ self._values(whole(column)))
        return hashes

    def _values(self, array: pa.Array) -> np.ndarray:
        kind = array.type
        if isinstance(kind, pa.BaseExtensionType):
            return self._values(array.storage)
        if types.is_dictionary(kind):
            return self._values(array.dictionary_decode())
        self.size += 8 * len(array)
        if array.null_count == len(array):
            return np.full(len(array), _NULL)
        hashes = self._present(array)
        if array.null_count:
            return np.where(array.is_null().to_numpy(zero_copy_only=False), _NULL, hashes)
        return hashes

    def _present(self, array: pa.Array) -> np.ndarray:
        kind = array.type
        if types.is_struct(kind):
            return self.rows(array.flatten(), np.ones(len(array), np.uint64))
        if types.is_map(kind):
            array = array.cast(pa.list_(pa.struct([kind.key_field, kind.item_field])))
        if types.is_nested(kind):
            lengths = array.value_lengths().fill_null(0).to_numpy().astype(np.int64)
            return _of_sequences(self._values(array.flatten()), _places(lengths), lengths)
        if types.is_boolean(kind):
            array = array.cast(pa.uint8())
        if is_text(kind) or types.is_binary(kind) or types.is_large_binary(kind):
            return self._bytes(array.cast(pa.large_binary()))
        width = array.type.byte_width
        if width not in (1, 2, 4, 8):
            return self._bytes(array.view(pa.binary(width)).cast(pa.large_binary()))
        bits = np.frombuffer(array.buffers()[1], f"u{width}", len(array), array.offset * width)
        return bits.astype(np.uint64, copy=False)

    def _bytes(self, array: pa.Array) -> np.ndarray:
        self.size += pc.sum(pc.binary_length(array)).as_py()
        if len(array[:_SAMPLE].unique()) > _SAMPLE // 2:
            return hash_bytes(array)
        encoded = array.dictionary_encode(null_encoding="encode")
        return hash_bytes(encoded.dictionary)[encoded.indices.to_numpy()]


def hash_bytes(array: pa.Array) -> np.ndarray:
    """Of each value of a `large_binary` or `large_string` array. Nulls are the caller's to mark."""
    _, offsets, content = array.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(array) + 1, 8 * array.offset)
    padded = np.zeros(bounds[-1] - bounds[0] + 8, np.uint8)
    padded[:-8] = np.frombuffer(content, np.uint8, len(padded) - 8, bounds[0])
    word_at = np.ndarray((len(padded) - 7,), np.uint64, padded, strides=(1,))
    bounds = bounds - bounds[0]
    lengths = np.diff(bounds)
    counts = (lengths + 7) // 8
    places = _places(counts)
    starts = np.repeat(bounds[:-1], counts) + 8 * places
    words = word_at[starts] & _LOW_BYTES[np.minimum(np.repeat(bounds[1:], counts) - starts, 8)]
    return _of_sequences(words, places, counts) + lengths.view(np.uint64) * _ODD


def _places(counts: np.ndarray) -> np.ndarray:
    """For sequences of these lengths laid end to end, each item's place in its own."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


def _of_sequences(items: np.ndarray, places: np.ndarray, counts: np.ndarray) -> np.ndarray:
    totals = np.zeros(len(items) + 1, np.uint64)
    np.cumsum(mixed(items + (places + 1).view(np.uint64) * _NULL), out=totals[1:])
    ends = np.cumsum(counts)
    return totals[ends] - totals[ends - counts]


def mixed(hashes: np.ndarray) -> np.ndarray:
    """In place. Every bit comes to bear on every other."""
    for shift in (32, 29):
        hashes ^= hashes >> np.uint64(shift)
        hashes *= _ODD
    hashes ^= hashes >> np.uint64(32)
    return hashes
