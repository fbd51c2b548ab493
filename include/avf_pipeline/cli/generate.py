"""Seeded test data of any size, with planted outliers.

Each row belongs to one of a few hidden groups, which ties its columns together. The seed changes
the rows and not the groups, so two seeds are two days of one stationary data set.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from avf import storage
from avf.errors import SettingError

GROUPS = np.array([0.5, 0.25, 0.12, 0.08, 0.05])
BATCH_CELLS = 12_000_000


@dataclass(frozen=True)
class Draw:
    random: np.random.Generator
    traits: np.random.Generator
    """The same for every batch and seed."""
    group: np.ndarray
    odd: np.ndarray
    """The rows that get an unusual value in this column."""


Column = Callable[[Draw], pa.Array | np.ndarray]


def integers(count: int, skew: float = 2.0) -> Column:
    """Zipf-distributed values, with a different favourite in each group."""

    def column(draw: Draw) -> np.ndarray:
        weights = np.arange(1.0, count + 1) ** -skew
        ranks = draw.random.choice(count, len(draw.group), p=weights / weights.sum())
        favourite = draw.traits.integers(0, max(1, count // 3), len(GROUPS))
        values = np.where(
            ranks < count // 3, (ranks + favourite[draw.group]) % max(1, count // 3), ranks
        )
        return np.where(draw.odd, draw.random.integers(count * 2 // 3, count, len(values)), values)

    return column


def words(stem: str, count: int, skew: float = 2.0) -> Column:
    names = pa.array([f"{stem}_{number}" for number in range(count)])
    return lambda draw: names.take(integers(count, skew)(draw))


def normals(decimals: int | None = None, scale: float = 1.0) -> Column:
    def column(draw: Draw) -> np.ndarray:
        values = draw.random.normal(draw.traits.normal(0, 1, len(GROUPS))[draw.group])
        values += draw.odd * draw.random.choice([-5, 5], len(values))
        values = values * scale if decimals is None else np.round(values * scale, decimals)
        return values.astype(np.int64) if decimals == 0 else values

    return column


def amounts(decimals: int) -> Column:
    def column(draw: Draw) -> np.ndarray:
        values = draw.random.lognormal(draw.traits.uniform(2, 5, len(GROUPS))[draw.group], 0.6)
        values = np.round(values * np.where(draw.odd, 30, 1), decimals)
        return values if decimals else values.astype(np.int64)

    return column


def rates(draw: Draw) -> np.ndarray:
    """Mostly 0 or 1, with hundredths between."""
    usual = draw.traits.integers(0, 2, len(GROUPS))[draw.group]
    between = draw.odd | (draw.random.random(len(usual)) < 0.1)
    return np.where(between, draw.random.integers(0, 101, len(usual)) / 100, usual)


def _numbered(stem: str, columns: list[Column]) -> dict[str, Column]:
    return {f"{stem}_{number}": column for number, column in enumerate(columns)}


SHAPES: dict[str, Callable[[], dict[str, Column]]] = {
    "payments": lambda: {
        "merchant": words("merchant", 40, 1.2),
        "country": words("country", 12),
        "channel": words("channel", 4),
        "card": words("card", 6),
        "items": integers(8),
        "amount": amounts(2),
        "age_days": amounts(0),
        "risk": normals(3),
    },
    "covertype": lambda: (
        _numbered("measure", [normals(0, 100)] * 10) | _numbered("flag", [integers(2, 5)] * 44)
    ),
    "kddcup": lambda: (
        _numbered("kind", [words("value", count) for count in (3, 70, 11, 23)])
        | _numbered("flag", [integers(count, 6) for count in (2, 3, 6, 20)] * 4)
        | _numbered("size", [amounts(0)] * 7)
        | _numbered("rate", [rates] * 15)
    ),
    "higgs": lambda: _numbered("feature", [normals()] * 28),
    "strings": lambda: _numbered("text", [words("value", n) for n in (5, 20, 100, 1000)] * 5),
    "high-cardinality": lambda: (
        _numbered("text", [words("value", n, 0.9) for n in (10, 1000, 100_000, 500_000)])
        | _numbered("size", [amounts(2)] * 2)
    ),
    "wide": lambda: _numbered("column", [integers(6), normals(2)] * 1000),
}


def generate(shape: str, rows: int, seed: int = 0, outliers: float = 0.001) -> Iterator[pa.Table]:
    """With outliers, a last column `label` is 1 for each. An outlier is odd in half its columns."""
    columns = SHAPES[shape]()
    step = BATCH_CELLS // len(columns)
    for start in range(0, rows, step):
        count = min(step, rows - start)
        random = np.random.default_rng([seed, start])
        group = random.choice(len(GROUPS), count, p=GROUPS)
        planted = np.zeros(count, bool)
        wanted = round(outliers * (start + count)) - round(outliers * start)
        planted[random.choice(count, wanted, replace=False)] = True
        table = {}
        for number, (name, column) in enumerate(columns.items()):
            odd = planted.copy()
            odd[planted] = random.random(wanted) < 0.5
            table[name] = column(Draw(random, np.random.default_rng(number), group, odd))
        yield pa.table(table | ({"label": planted.astype(np.int8)} if outliers else {}))


def write(uri: str, tables: Iterator[pa.Table]) -> None:
    if not uri.endswith((".parquet", ".csv")):
        raise SettingError(f"{uri}: the name must end in .csv or .parquet")
    first = next(tables)
    make_writer = pq.ParquetWriter if uri.endswith(".parquet") else csv.CSVWriter
    with storage.writing(uri) as path, make_writer(str(path), first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
