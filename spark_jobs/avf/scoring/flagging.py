"""The three columns that scoring adds to a table, whichever engine holds it."""

import numpy as np
import pyarrow as pa

from avf.counting.reasons import reason_of
from avf.model.detector import Model, with_strays
from avf.options import SCORE
from avf.table.chunks import Chunk, TableChunk

OUTLIER = "avf_outlier"
REASON = "avf_reason"
ADDED = pa.schema({SCORE: pa.float64(), OUTLIER: pa.bool_(), REASON: pa.string()})
EXPLAINED_AT_ONCE = 8192


def flag(model: Model, chunk: Chunk) -> pa.Table:
    """Each row's score and verdict. Only outliers get a reason, which costs far more."""
    if not chunk.count:
        return ADDED.empty_table()
    scores = model.view(chunk).scores()
    low = np.flatnonzero(scores < (-np.inf if model.lower is None else model.lower))
    high = np.flatnonzero(scores > (np.inf if model.upper is None else model.upper))
    reasons = _reasons(model, chunk, low, "low") + _reasons(model, chunk, high, "high")
    which = np.full(chunk.count, -1)
    which[np.concatenate([low, high])] = np.arange(len(reasons))
    column = pa.array(reasons, pa.string()).take(pa.array(which, mask=which < 0))
    return pa.table([scores, which >= 0, column], schema=ADDED)


def flag_once(model: Model, chunk: Chunk) -> pa.Table:
    """For a chunk that is not needed again."""
    flagged = flag(model, chunk)
    chunk.release()
    return flagged


def _reasons(model: Model, chunk: Chunk, positions: np.ndarray, tail: str) -> list[str]:
    names = with_strays(model.columns, chunk)
    reasons: list[str] = []
    for at in range(0, len(positions), EXPLAINED_AT_ONCE):
        rows = TableChunk(chunk.take(positions[at : at + EXPLAINED_AT_ONCE], names))
        reasons += map(reason_of, model.view(rows).causes(tail))
    return reasons
