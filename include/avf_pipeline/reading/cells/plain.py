"""The fast way for numbers as programs write them: a look at a few bytes of each, and one cast."""

import re
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avf_pipeline.reading.cells.evidence import Seen
from avf_pipeline.reading.cells.text import count, mask

EXACT_IN_FLOAT = 2**53
PLAIN = re.compile(r"\s*-?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?\s*")
ZERO, NINE, POINT, COMMA, MINUS = b"09.,-"


class Plain(NamedTuple):
    numbers: pa.Array
    """Missing in the other cells."""
    others: np.ndarray | None
    """The rows that hold something else, if any do."""
    counts: Counter[Seen]


def read_plain(text: pa.Array) -> Plain | None:
    """None where the column is not mostly such numbers."""
    head = (text.drop_null() if text.null_count else text)[:12].to_pylist()
    numbers = [cell for cell in head if PLAIN.fullmatch(cell)]
    if 3 * len(numbers) <= len(head):
        return None
    if any(cell != cell.strip() for cell in numbers):
        text = pc.ascii_trim_whitespace(text)
    if text.offset:
        text = pa.concat_arrays([text])
    _, offsets, characters = text.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(text) + 1)
    data = np.frombuffer(characters, np.uint8, bounds[-1])
    starts, ends = bounds[:-1], bounds[1:]
    lengths = ends - starts
    first = data.take(starts, mode="clip")

    has_points = has_commas = False
    is_plain = lengths > 0
    if data.min() < ZERO or data.max() > NINE:
        has_points, has_commas = bool((data == POINT).any()), bool((data == COMMA).any())
        is_plain &= (first - MINUS <= NINE - MINUS) & (data.take(ends - 1) - ZERO <= 9)
    if has_commas and not has_points:
        data = np.where(data == COMMA, np.uint8(POINT), data)
    zeros = np.flatnonzero((first == ZERO) & (lengths > 1))
    is_plain[zeros] &= data[starts[zeros] + 1] == POINT
    if text.null_count:
        is_plain &= mask(text.is_valid())

    has_marks = has_points or has_commas
    values = _cast(offsets, data, is_plain, has_marks)
    if values is None:
        return None
    counts = Counter[Seen]()
    if values.type == pa.int64():
        integers = np.frombuffer(values.buffers()[1], np.int64, len(values))
        if lengths.max() > 15:
            counts[Seen.LONG] = count(is_plain & is_long(integers))
    else:
        floats = np.frombuffer(values.buffers()[1], np.float64, len(values))
        is_plain &= np.abs(floats) < EXACT_IN_FLOAT
        is_either = _may_be_thousands(data, starts, ends, first) & is_plain
        either = count(is_either)
        counts[Seen.FRACTION] = count(is_plain & ~is_either & (floats != np.rint(floats)))
        marked = count(data == POINT)
        if len(others := np.flatnonzero(~is_plain & (lengths > 0))):
            mark = "." if has_points else ","
            marked -= pc.sum(pc.count_substring(text.take(others), mark)).as_py() or 0
        counts[Seen.POINT if has_points else Seen.COMMA] = marked - either
        counts[Seen.EITHER_POINT if has_points else Seen.EITHER_COMMA] = either
        values = _masked(pa.float64(), is_plain, values.buffers()[1])
    counts[Seen.NUMBER] = count(is_plain)
    others = np.flatnonzero(~is_plain & (lengths > 0))
    return Plain(values, others if len(others) else None, counts)


def is_long(integers: np.ndarray) -> np.ndarray:
    return (integers > EXACT_IN_FLOAT) | (integers < -EXACT_IN_FLOAT)


def _masked(kind: pa.DataType, valid: np.ndarray, *buffers: pa.Buffer) -> pa.Array:
    bits = None if valid.all() else pa.py_buffer(np.packbits(valid, bitorder="little"))
    return pa.Array.from_buffers(kind, len(valid), [bits, *buffers])


def _cast(
    offsets: pa.Buffer, data: np.ndarray, chosen: np.ndarray, has_marks: bool
) -> pa.Array | None:
    text = _masked(pa.string(), chosen, offsets, pa.py_buffer(data))
    for kind in [pa.float64()] if has_marks else [pa.int64(), pa.float64()]:
        with suppress(pa.ArrowInvalid):
            # A cast goes on after a failure, and slowly, so a few cells are tried first.
            text[:64].cast(kind)
            return text.cast(kind)
    return None


def _may_be_thousands(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, first: np.ndarray
) -> np.ndarray:
    """1.234 up to 999.999."""
    is_negative = first == MINUS
    found = (ends - starts - is_negative - 5).astype(np.uint32) <= 2
    rows = np.flatnonzero(found)
    last = ends[rows]
    found[rows] = (
        (data[last - 4] == POINT)
        & (data[starts[rows] + is_negative[rows]] != ZERO)
        & (data[last - 3] <= NINE)
        & (data[last - 2] <= NINE)
    )
    return found
