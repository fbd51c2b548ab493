"""Numbers and times as floats, and how finely each was written."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from avf.table.chunks import Chunk
from avf.table.values import plain_type, whole

DAY = 86_400
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_NUMBER_STEPS = (1, 0.1, 0.01, 1e-3, 1e-4, 1e-5, 1e-6)
_TIME_STEPS = (DAY, 60, 1, 1e-3)


@dataclass(frozen=True)
class Quantity:
    """A column of numbers, or the seconds from `since` to a column of times."""

    column: str
    since: str | None = None
    step: float = 0
    """What its values are multiples of; 0 where they have all the digits of a float."""

    @classmethod
    def fit(cls, sample: Chunk, column: str, since: str | None = None) -> "Quantity":
        values = cls(column, since).read(sample)
        values = values[np.isfinite(values)]
        for step in _TIME_STEPS if since else _NUMBER_STEPS:
            steps = values / step
            # Single precision leaves 12.34 as 12.340000153.
            slack = np.minimum(1e-7 * np.abs(steps), 0.01) * (step < 1) + 1e-6
            if np.count_nonzero(np.abs(steps - np.round(steps)) > slack) <= 0.05 * len(values):
                return cls(column, since, step)
        return cls(column, since)

    @property
    def columns(self) -> list[str]:
        return [self.since, self.column] if self.since else [self.column]

    def __str__(self) -> str:
        return f"({self.column} − {self.since})" if self.since else self.column

    def read(self, chunk: Chunk) -> np.ndarray:
        if self.since:
            return seconds(chunk, self.column) - seconds(chunk, self.since)
        return chunk.numbers(self.column).astype(np.float64, copy=False)


def is_moment(kind: pa.DataType) -> bool:
    """A time of day is none, as it starts again at midnight."""
    return pa.types.is_timestamp(plain_type(kind)) or pa.types.is_date(plain_type(kind))


def seconds(chunk: Chunk, name: str) -> np.ndarray:
    """Since 1970; NaN where there is no date or timestamp."""
    column = whole(chunk.column(name))
    if not is_moment(column.type):
        return np.full(chunk.count, np.nan)
    column = column.cast(plain_type(column.type))
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("ms"))
    return column.cast(pa.int64()).to_numpy(zero_copy_only=False) / _PER_SECOND[column.type.unit]
