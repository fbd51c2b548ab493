"""The fast way for numbers as programs write them: a look at a few bytes of each, and one cast."""

import re
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avf_pipeline.sources.files.cells.evidence import Seen
from avf_pipeline.sources.files.cells.text import count, mask, matching

EXACT_IN_FLOAT = 2**53
PLAIN = re.compile(r"\s*-?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?\s*")
POWER = r"^\d+[eE]\d+$"
LARGE = 1e13
"""From here on, a float cannot be trusted with three decimals."""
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
    return _Bytes(pa.concat_arrays([text]) if text.offset else text).read()


class _Bytes:
    """A text array as Arrow lays it out: all characters in a row, and where each cell starts."""

    def __init__(self, text: pa.Array) -> None:
        self.text = text
        _, self.offsets, characters = text.buffers()
        bounds = np.frombuffer(self.offsets, np.int32, len(text) + 1)
        self.data = np.frombuffer(characters, np.uint8, bounds[-1])
        self.starts, self.ends = bounds[:-1], bounds[1:]
        self.lengths = self.ends - self.starts
        self.is_filled = self.lengths > 0
        if text.null_count:
            self.is_filled &= mask(text.is_valid())

    def read(self) -> Plain | None:
        data = self.data
        only_digits = data.min() >= ZERO and data.max() <= NINE
        if only_digits and len(data) == len(self.text) and self.is_filled.all():
            digits = pa.array((data - ZERO).astype(np.int64))
            return Plain(digits, None, Counter({Seen.NUMBER: len(digits)}))

        first, is_plain, mark = data.take(self.starts, mode="clip"), self.is_filled.copy(), None
        if not only_digits:
            is_plain &= (first - MINUS <= NINE - MINUS) & (data.take(self.ends - 1) - ZERO <= 9)
            mark = "." if POINT in data else "," if COMMA in data else None
        if mark == ",":
            self.data = data = np.where(data == COMMA, np.uint8(POINT), data)
        zeros = np.flatnonzero((first == ZERO) & (self.lengths > 1))
        are_codes = only_digits and self.lengths.max() < 19
        if not are_codes:
            is_plain[zeros] &= data.take(self.starts.take(zeros) + 1) == POINT

        numbers = self._cast(is_plain, [pa.float64()] if mark else [pa.int64(), pa.float64()])
        if numbers is None:
            return None
        counts = Counter({Seen.CODE: count(is_plain[zeros]) if are_codes else 0})
        if numbers.type == pa.float64():
            floats = np.frombuffer(numbers.buffers()[1], np.float64, len(numbers))
            is_plain &= np.abs(floats) < EXACT_IN_FLOAT
            is_plain &= ~self._needs_care(floats)
            numbers = _masked(numbers.type, is_plain, numbers.buffers()[1])
            counts = self._marks(floats, is_plain, first, mark)
        elif self.lengths.max() > 15:
            integers = np.frombuffer(numbers.buffers()[1], np.int64, len(numbers))
            counts[Seen.LONG] = count(is_plain & is_long(integers))
        counts[Seen.NUMBER] = count(is_plain)
        others = np.flatnonzero(self.is_filled & ~is_plain)
        return Plain(numbers, others if len(others) else None, counts)

    def _needs_care(self, floats: np.ndarray) -> np.ndarray:
        """Cells like 1E2 and 1e-400, and those with more digits than a float holds."""
        text = _masked(pa.string(), self.is_filled, self.offsets, pa.py_buffer(self.data))
        found = rounded(text, floats)
        if self.data.max() > NINE:
            rows = np.flatnonzero((floats == np.rint(floats)) | (np.abs(floats) < 1e-300))
            found[rows] |= matching(text.take(rows), "[eE]")
        return found

    def _cast(self, chosen: np.ndarray, kinds: list[pa.DataType]) -> pa.Array | None:
        text = _masked(pa.string(), chosen, self.offsets, pa.py_buffer(self.data))
        for kind in kinds:
            with suppress(pa.ArrowInvalid):
                # A cast goes on after a failure, and slowly, so a few cells are tried first.
                text[:64].cast(kind)
                return text.cast(kind)
        return None

    def _marks(
        self, floats: np.ndarray, is_plain: np.ndarray, first: np.ndarray, mark: str | None
    ) -> Counter[Seen]:
        is_either = self._may_be_thousands(first) & is_plain
        either, marked = count(is_either), count(self.data == POINT)
        if mark and len(others := np.flatnonzero(self.is_filled & ~is_plain)):
            marked -= pc.sum(pc.count_substring(self.text.take(others), mark)).as_py()
        return Counter(
            {
                Seen.FRACTION: count(is_plain & ~is_either & (floats != np.rint(floats))),
                Seen.COMMA if mark == "," else Seen.POINT: marked - either,
                Seen.EITHER_COMMA if mark == "," else Seen.EITHER_POINT: either,
            }
        )

    def _may_be_thousands(self, first: np.ndarray) -> np.ndarray:
        """1.234 up to 999.999."""
        is_negative = first == MINUS
        found = (self.lengths - is_negative - 5).view(np.uint32) <= 2
        if found.any():
            found &= self.data.take(self.ends - 4, mode="clip") == POINT
        rows = np.flatnonzero(found)
        ends = self.ends.take(rows)
        found[rows] = (
            (self.data.take(self.starts.take(rows) + is_negative.take(rows)) != ZERO)
            & (self.data.take(ends - 3) <= NINE)
            & (self.data.take(ends - 2) <= NINE)
        )
        return found


def rounded(text: pa.Array, floats: np.ndarray) -> np.ndarray:
    """Which plain numbers are fractions that their floats do not give back.

    Programs print small floats with up to 17 digits, of which the last say nothing. Those pass.
    """
    found = np.zeros(len(text), bool)
    lengths = pc.binary_length(text).fill_null(0).to_numpy()
    rows = np.flatnonzero(lengths > 16)
    size = np.abs(floats[rows])
    with np.errstate(divide="ignore", invalid="ignore"):
        filler = 1 + (floats[rows] < 0) + np.maximum(0, -np.floor(np.log10(size)))
    rows = rows[(size >= LARGE) | (lengths[rows] - filler > 17)]
    if len(rows):
        cells = pc.ascii_rtrim(text.take(rows), "0")
        is_lengthy = matching(cells, r"^-?\d*\.\d+$") & (pc.binary_length(cells).to_numpy() > 16)
        rows, written = rows[is_lengthy], _digits(cells.filter(is_lengthy))
        is_many = (pc.binary_length(written).to_numpy() > 17) | (np.abs(floats[rows]) >= LARGE)
        shortest = _digits(pa.array(floats[rows]).cast(pa.string()))
        found[rows] = is_many & mask(pc.not_equal(written, shortest))
    return found


def _digits(numbers: pa.Array) -> pa.Array:
    return pc.ascii_trim(pc.replace_substring_regex(numbers, r"\.|e.*", ""), "-0")


def is_long(integers: np.ndarray) -> np.ndarray:
    return (integers > EXACT_IN_FLOAT) | (integers < -EXACT_IN_FLOAT)


def _masked(kind: pa.DataType, valid: np.ndarray, *buffers: pa.Buffer) -> pa.Array:
    bits = None if valid.all() else pa.py_buffer(np.packbits(valid, bitorder="little"))
    return pa.Array.from_buffers(kind, len(valid), [bits, *buffers])
