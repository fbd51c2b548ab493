"""A DataFrame as `Rows`.

Spark hands rows to Python cell by cell, which costs more than all the counting. So they cross
once, and the later passes read them back from a cache of whole, compressed Arrow tables.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from avf.counting.roles import user_columns
from avf.errors import DataError
from avf.options import Options
from avf.spark import parcels
from avf.spark.batching import gathered
from avf.spark.columns import for_arrow, is_nested
from avf.spark.parcels import Parcel
from avf.spark.worker import lighten_next_task
from avf.table.casts import countable
from avf.table.chunks import Range, TableChunk, widest
from avf.table.engine import fold_stream
from avf.table.rows import Result, Rows
from avf.table.values import is_number

_EXTENT = -1
"""The number of the parcel that holds a partition's extent."""


class _Extent(NamedTuple):
    """Of one partition, or one table in it."""

    rows: int
    ranges: dict[str, Range]


@contextmanager
def cached_rows(frame: DataFrame, options: Options) -> Iterator[Rows]:
    """Columns that cannot be scored stay in the JVM, and appear here with no values."""
    unwanted = {*options.id, *options.ignore, *options.sensitive, options.label}
    fields = [frame.schema[name] for name in user_columns(frame.schema)]
    held_back = {f.name: is_nested(f.dataType) for f in fields}
    held_back = {name: nested for name, nested in held_back.items() if nested or name in unwanted}
    sent = [field for field in fields if field.name not in held_back]
    if not sent:
        raise DataError("no column is left to score: each is nested, ignored, sensitive or an id")
    columns = [for_arrow(field).alias(f"c{at}") for at, field in enumerate(sent)]
    pack = partial(_pack, [field.name for field in sent], options.numeric)
    tables = frame.select(*columns).mapInArrow(pack, parcels.SCHEMA).persist()
    try:
        yield _CachedRows(tables, held_back)
    finally:
        tables.unpersist()


class _CachedRows(Rows):
    def __init__(self, cached: DataFrame, held_back: dict[str, bool]) -> None:
        is_extent = F.col("number") == _EXTENT
        self._tables, self._held_back = cached.where(~is_extent), held_back
        extents = parcels.collect(cached.where(is_extent))
        self._extent = _joined([extent.value for extent in extents])
        starts = accumulate((extent.value.rows for extent in extents), initial=0)
        self._starts = {extent.part: start for extent, start in zip(extents, starts, strict=False)}
        self.count = self._extent.rows

    def fold(
        self,
        work: Callable[[TableChunk], Result],
        merge: Callable[[list[Result]], Result],
        title: str = "",
    ) -> Result:
        results = parcels.map_parts(self._tables, partial(_fold_part, work, merge, self._starts))
        return parcels.merged(results, max(self._starts) + 1, merge)

    def head(self, count: int) -> pa.Table:
        last = max(part for part, start in self._starts.items() if start < count)
        first = self._tables.where(F.col("part") <= last)
        heads = parcels.collect(parcels.map_parts(first, partial(_first_rows, count)))
        head = pa.concat_tables(head.value for head in heads).slice(0, count)
        for name, nested in self._held_back.items():
            kind = pa.list_(pa.null()) if nested else pa.null()
            head = head.append_column(name, pa.nulls(len(head), kind))
        return head

    def ranges(self, names: Sequence[str]) -> dict[str, Range]:
        ranges = self._extent.ranges
        rest = [name for name in names if name not in ranges]
        measured = self.fold(partial(_measure, rest), _joined).ranges if rest else {}
        return {name: (ranges | measured)[name] for name in names}


def _measure(names: list[str], chunk: TableChunk) -> _Extent:
    return _Extent(chunk.count, {name: chunk.range(name) for name in names})


def _pack(
    names: list[str], numeric: Sequence[str], batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """A partition's tables, and then its extent, unless it is empty."""
    lighten_next_task()
    task = TaskContext.get()
    assert task is not None
    extents = []
    for number, table in enumerate(gathered(map(pa.table, batches))):
        table = pa.table([countable(column) for column in table.columns], names).combine_chunks()
        measured = [f.name for f in table.schema if is_number(f.type) or f.name in numeric]
        extents.append(_measure(measured, TableChunk(table)))
        sink = pa.BufferOutputStream()
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
            writer.write_table(table)
        yield parcels.to_batch(Parcel(task.partitionId(), number, sink.getvalue()))
    if extents:
        yield parcels.to_batch(Parcel(task.partitionId(), _EXTENT, _joined(extents)))


def _unpack(parcel: Parcel) -> pa.Table:
    options = pa.ipc.IpcReadOptions(use_threads=False)
    return pa.ipc.open_stream(parcel.value, options=options).read_all()


def _joined(extents: list[_Extent]) -> _Extent:
    names = extents[0].ranges if extents else ()
    ranges = {name: widest([extent.ranges[name] for extent in extents]) for name in names}
    return _Extent(sum(extent.rows for extent in extents), ranges)


def _first_rows(count: int, tables: Iterator[Parcel]) -> pa.Table:
    heads = []
    while count > 0 and (parcel := next(tables, None)):
        head = _unpack(parcel)[:count]
        count -= len(head)
        # A copy, since a slice is pickled with all of its table.
        heads.append(head.take(pa.array(range(len(head)))))
    return pa.concat_tables(heads)


def _fold_part(
    work: Callable[[TableChunk], Result],
    merge: Callable[[list[Result]], Result],
    starts: dict[int, int],
    tables: Iterator[Parcel],
) -> Result:
    def results() -> Iterator[Result]:
        done = 0
        for parcel in tables:
            chunk = TableChunk(_unpack(parcel), starts[parcel.part] + done)
            done += chunk.count
            yield work(chunk)

    return fold_stream(results(), merge)
