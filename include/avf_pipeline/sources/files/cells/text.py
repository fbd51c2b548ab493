"""Small steps between Arrow text and NumPy masks."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def mask(booleans: pa.Array) -> np.ndarray:
    filled = booleans.fill_null(False) if booleans.null_count else booleans
    return filled.to_numpy(zero_copy_only=False)


def count(chosen: np.ndarray) -> int:
    return int(np.count_nonzero(chosen))


def matching(text: pa.Array, pattern: str) -> np.ndarray:
    return mask(pc.match_substring_regex(text, pattern))


def groups(text: pa.Array, pattern: str) -> dict[str, pa.Array]:
    """The named groups of texts that all match. A group that took no part is empty."""
    found = pc.extract_regex(text, pattern)
    return dict(zip(found.type.names, found.flatten(), strict=True))


def spread(values: pa.Array, rows: np.ndarray, length: int) -> pa.Array:
    """The values at those rows, in order, and missing elsewhere."""
    if len(rows) == length:
        return values
    places = np.full(length, -1, np.int32)
    places[rows] = np.arange(len(rows), dtype=np.int32)
    return values.take(pa.array(places, mask=places < 0))
