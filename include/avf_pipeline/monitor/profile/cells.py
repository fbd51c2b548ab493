"""The tests that a profile counts on a column. An alarm finds its rows with the same tests."""

import datetime as dt
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avf.checks.shapes import shapes
from avf.options import STRAY_PREFIX
from avf.table.chunks import Chunk
from avf.table.codes import Levels
from avf.table.values import (
    MISSING_MARKERS,
    NO_TEXT,
    as_text,
    is_number,
    is_only_markers,
    is_text,
    plain_type,
)

Kind = Literal["text", "number", "time", "empty"]

MISSING_WORDS = pa.array(["na", "n/a", "<na>", "nan", "null", "\\n"])
PLACEHOLDER_WORDS = pa.array(
    sorted(
        MISSING_MARKERS
        | {"unknown", "unk", "undefined", "missing", "not available", "not set", "(not set)"}
        | {"(null)", "<null>", "[null]", "(none)", "(blank)", "blank", "empty", "tbd", "error"}
        | {"default", "xxx", "???", "#value!", "#ref!", "[object object]", "redacted"}
        | {"-999", "-9999", "0000-00-00", "00000000-0000-0000-0000-000000000000"}
    )
)
_NINES = [10.0**digits - 1 for digits in range(3, 13)]
PLACEHOLDER_NUMBERS = np.array(
    [-99.9, -999.9, -9999.9, 999.9, 9999.9, -32768, 32767, 65535, -(2**31), 2**31 - 1]
    + _NINES
    + [-nines for nines in _NINES]
)
PLACEHOLDER_DAYS = [
    dt.date(*day)
    for day in [(1, 1, 1), (1899, 12, 30), (1899, 12, 31), (1900, 1, 1), (9999, 12, 31)]
] + [dt.date(1969, 12, 31), EPOCH := dt.date(1970, 1, 1)]
NUMBER_SHAPES = ["9", "9.9", "9.99", "9.999", "9.9999"]
"""By decimals. A whole number has the shape of digits in text, which a day may be read as."""
TIME_SHAPES = ["a date alone", "whole hours", "whole minutes", "whole seconds", "finer seconds"]
STRAY = "unreadable"
HOUR = 3_600_000_000


@dataclass(frozen=True)
class Clock:
    """Times are measured in hours from the midnight that begins `date`, in `zone`."""

    date: dt.date | None = None
    zone: str | None = None


class Cells:
    """One column of a chunk. Each array has an entry for each row."""

    def __init__(self, chunk: Chunk, name: str, clock: Clock) -> None:
        self.chunk, self.name, self.clock = chunk, name, clock

    @cached_property
    def levels(self) -> Levels:
        levels = self.chunk.levels(self.name)
        if not is_text(levels.values.type):
            return levels
        # The reader takes NA for missing on some days and for text on others.
        is_missing = pc.is_in(pc.ascii_lower(levels.text), MISSING_WORDS)
        return Levels(levels.codes, pc.if_else(is_missing, NO_TEXT, levels.text))

    @cached_property
    def kind(self) -> Kind:
        if self.chunk.schema.get_field_index(self.name) < 0:
            return "empty"
        kind = plain_type(self.chunk.schema.field(self.name).type)
        if is_number(kind):
            return "number"
        if pa.types.is_temporal(kind) and not pa.types.is_duration(kind):
            return "time"
        text = self.levels.text
        return "empty" if text.null_count == len(text) or is_only_markers(text) else "text"

    @cached_property
    def numbers(self) -> np.ndarray:
        """A number itself, a time's hours on the clock, or a text's length. NaN is missing."""
        if self.kind == "number":
            return self.chunk.numbers(self.name).astype(np.float64)
        if self.kind == "time":
            return self._microseconds / HOUR
        if self.kind == "empty":
            return np.full(self.chunk.count, np.nan)
        return self._by_level(pc.utf8_length(self.levels.text).cast(pa.float64()))

    @cached_property
    def stray(self) -> np.ndarray:
        """A word that stood where a number or time should."""
        return self.chunk.column(STRAY_PREFIX + self.name).is_valid().to_numpy(False)

    @cached_property
    def present(self) -> np.ndarray:
        return ~np.isnan(self.numbers)

    @property
    def missing(self) -> np.ndarray:
        return ~self.present & ~self.stray

    @cached_property
    def placeholder(self) -> np.ndarray:
        if self.kind == "text":
            return self._by_level(pc.is_in(pc.utf8_lower(self.levels.text), PLACEHOLDER_WORDS))
        if self.kind == "number":
            return np.isin(self.numbers, PLACEHOLDER_NUMBERS) | np.isinf(self.numbers)
        if not self.is_dated:
            return np.zeros(self.chunk.count, bool)
        days = [(day - (self.clock.date or EPOCH)).days for day in PLACEHOLDER_DAYS]
        return np.isin(np.floor(self.numbers / 24), days)

    @property
    def zero(self) -> np.ndarray:
        return (self.numbers == 0) & (self.kind == "number")

    @property
    def negative(self) -> np.ndarray:
        return (self.numbers < 0) & (self.kind == "number")

    @property
    def positive(self) -> np.ndarray:
        return (self.numbers > 0) & (self.kind == "number")

    @property
    def whole(self) -> np.ndarray:
        return (self.numbers == np.floor(self.numbers)) & (self.kind == "number")

    @property
    def fractional(self) -> np.ndarray:
        return (self.numbers > np.floor(self.numbers)) & (self.kind == "number")

    @property
    def outside(self) -> np.ndarray:
        """A time on another day than the clock's."""
        dated = self.is_dated and self.clock.date is not None
        return ((self.numbers < 0) | (self.numbers >= 24)) & dated

    @cached_property
    def sizes(self) -> np.ndarray:
        """What a level is the mean of: the hours of a time near the day, or else a logarithm."""
        usable = self.present & ~self.placeholder
        if self.kind == "time":
            return np.where(usable & (np.abs(self.numbers - 12) < 60), self.numbers, np.nan)
        return np.log(np.abs(np.where(usable & (self.numbers != 0), self.numbers, np.nan)))

    @cached_property
    def shapes(self) -> Levels:
        """A text's shape, or the precision of a number or time. A missing cell has none."""
        if self.kind in ("text", "empty"):
            found = Levels.of(shapes(self.levels.text))
            codes, names = found.codes.astype(np.intp)[self.levels.codes], found.values.to_pylist()
        elif self.kind == "time":
            steps = [24 * HOUR, HOUR, HOUR // 60, HOUR // 3600]
            codes = sum((self._microseconds % step != 0).astype(np.intp) for step in steps)
            names = TIME_SHAPES
        else:
            codes, names = self._decimals, NUMBER_SHAPES
        codes = np.where(self.present, codes, len(names) + ~self.stray)
        return Levels(codes, pa.array([*names, STRAY, None], pa.string()))

    def has_value(self, value: str) -> np.ndarray:
        return self._by_level(pc.equal(self.levels.text, value).fill_null(False))

    def has_other_value(self, values: list[str]) -> np.ndarray:
        known = pc.is_in(self.levels.text, pa.array(values, pa.string()))
        return self.present & ~self._by_level(known)

    def has_shape(self, shape: str) -> np.ndarray:
        wanted = pc.equal(self.shapes.values, shape).fill_null(False).to_numpy(False)
        return wanted[self.shapes.codes]

    def has_other_shape(self, shape: str) -> np.ndarray:
        return ~self.missing & ~self.has_shape(shape)

    def shown(self, positions: np.ndarray) -> list[str | None]:
        """Those cells as text, with the words that stood where a number or time should."""
        names = (STRAY_PREFIX + self.name, self.name)
        return pc.coalesce(
            *(as_text(self.chunk.values_at(n, positions)) for n in names)
        ).to_pylist()

    def above(self, number: float) -> np.ndarray:
        return self.numbers > number

    def below(self, number: float) -> np.ndarray:
        return self.numbers < number

    @property
    def is_dated(self) -> bool:
        return self.kind == "time" and not pa.types.is_time(self._type)

    @property
    def _type(self) -> pa.DataType:
        return plain_type(self.chunk.schema.field(self.name).type)

    @cached_property
    def _microseconds(self) -> np.ndarray:
        column = self.chunk.column(self.name).cast(self._type)
        if pa.types.is_time(column.type):
            ticks = column.cast(pa.time64("us"), safe=False).cast(pa.int64())
        else:
            if zone := getattr(column.type, "tz", None):
                zoned = column.cast(pa.timestamp(column.type.unit, self.clock.zone or zone))
                column = pc.local_timestamp(zoned)
            midnight = ((self.clock.date or EPOCH) - EPOCH).days * 24 * HOUR
            ticks = column.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
            ticks = pc.subtract(ticks, midnight)
        return ticks.to_numpy(zero_copy_only=False).astype(np.float64)

    @property
    def _decimals(self) -> np.ndarray:
        numbers = np.where(np.abs(self.numbers) < 1e15, self.numbers, 0)
        decimals = (numbers != np.floor(numbers)).astype(np.intp)
        if decimals.any():
            for digits in range(1, len(NUMBER_SHAPES) - 1):
                scaled = numbers * 10**digits
                decimals += np.abs(scaled - np.rint(scaled)) > 1e-3
        return decimals

    def _by_level(self, values: pa.Array) -> np.ndarray:
        return values.to_numpy(zero_copy_only=False)[self.levels.codes]
