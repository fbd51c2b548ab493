"""Cuts the wanted days out of converted rows with a date column, in one pass."""

import datetime as dt
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from avf import storage
from avf.options import ROW
from avf.table.chunks import Chunk
from avf.table.engine import Engine
from avf.table.rows import Rows
from avf_pipeline.sources.files.converted import Converted
from avf_pipeline.sources.hashing import RowHasher
from avf_pipeline.sources.table import date_column, local_days


@dataclass
class Slice:
    """The rows of one day."""

    uris: list[str] = field(default_factory=list)
    rows: int = 0
    digest: int = 0
    """The sum of the rows' hashes, which does not depend on their order."""
    placed_digest: int = 0
    """The same, of the rows with their positions."""


@dataclass(frozen=True)
class DatedRows:
    converted: Converted
    column: str
    zone: str
    engine: Engine

    def count_days(self) -> list[Counter[dt.date | None]]:
        """For each input file, its rows by day. None is for those with no date."""
        counts: list[Counter[dt.date | None]] = [Counter() for _ in self.converted.inputs]
        if self.converted.parts:
            column = date_column(self.converted.arrow_schema, self.column)
            work = partial(_count, column, self.zone, self._starts())
            for (file, day), rows in self._rows().fold(work, _added, "Dating").items():
                counts[file][day] = rows
        return counts

    def cut(
        self, days: Collection[dt.date], first_rows: list[int], folder: str
    ) -> dict[dt.date, Slice]:
        """`first_rows` has the position in the whole table of each input's first row."""
        starts = self._starts()
        shifts = np.array(first_rows) - starts
        work = partial(_cut, self.column, self.zone, sorted(days), starts, shifts, folder)
        return self._rows().fold(work, _merged, "Splitting")

    def _rows(self) -> Rows:
        return self.converted.rows(self.engine)

    def _starts(self) -> np.ndarray:
        return np.array([file.first_row for file in self.converted.inputs])


def _inputs_of(rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return np.searchsorted(starts, rows, side="right") - 1


def _count(
    column: str, zone: str, starts: np.ndarray, chunk: Chunk
) -> Counter[tuple[int, dt.date | None]]:
    days = local_days(chunk.column(column), zone)
    files = _inputs_of(chunk.row_numbers(), starts)
    chunk.release()
    counts = Counter[tuple[int, dt.date | None]]()
    for file, start, size in zip(*np.unique(files, True, return_counts=True), strict=True):
        for found in pc.value_counts(days.slice(start, size)).to_pylist():
            counts[int(file), found["values"]] = found["counts"]
    return counts


def _added(counts: list[Counter]) -> Counter:
    total: Counter = Counter()
    for each in counts:
        total.update(each)
    return total


def _cut(
    column: str,
    zone: str,
    wanted_days: list[dt.date],
    starts: np.ndarray,
    shifts: np.ndarray,
    folder: str,
    chunk: Chunk,
) -> dict[dt.date, Slice]:
    days = local_days(chunk.column(column), zone)
    wanted = pc.indices_nonzero(pc.is_in(days, pa.array(wanted_days, pa.date32())))
    slices = {}
    if len(wanted):
        in_order = wanted.take(pc.sort_indices(days.take(wanted)))
        table, start = chunk.take(in_order.to_numpy()), 0
        rows = table[ROW].to_numpy()
        positions, table = pa.array(rows + shifts[_inputs_of(rows, starts)]), table.drop(ROW)
        hashes = RowHasher().rows(table.columns, np.ones(len(table), np.uint64))
        placed = RowHasher().rows([positions], hashes)
        table = table.append_column(ROW, positions)
        for run in pc.value_counts(days.take(in_order)).to_pylist():
            day, count = run["values"], run["counts"]
            uri = storage.join(folder, str(day), f"{chunk.start:012}.parquet")
            with storage.writing(uri) as path:
                pq.write_table(table.slice(start, count), path)
            sums = (int(each[start : start + count].sum()) for each in (hashes, placed))
            slices[day] = Slice([uri], count, *sums)
            start += count
    chunk.release()
    return slices


def _merged(found: list[dict[dt.date, Slice]]) -> dict[dt.date, Slice]:
    merged: dict[dt.date, Slice] = {}
    for slices in found:
        for day, piece in slices.items():
            total = merged.setdefault(day, Slice())
            total.uris += piece.uris
            total.rows += piece.rows
            total.digest = (total.digest + piece.digest) % 2**64
            total.placed_digest = (total.placed_digest + piece.placed_digest) % 2**64
    return merged
