"""A DataFrame as `Rows`.

Spark hands rows to Python cell by cell, which costs more than all the counting. So they cross
once, and the later passes read them back from a cache of whole, compressed Arrow tables.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import pyarrow as pa
from pyspark import RDD, StorageLevel
from pyspark.sql import DataFrame, Row

from avf.counting.roles import user_columns
from avf.errors import DataError
from avf.options import Options
from avf.spark.batching import gathered
from avf.spark.columns import for_arrow, is_nested
from avf.spark.engine import fold_partitions, run_task
from avf.table.casts import countable
from avf.table.chunks import Range, TableChunk, widest
from avf.table.engine import fold_stream
from avf.table.rows import Result, Rows
from avf.table.values import is_number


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
    tables = frame.select(*columns).mapInArrow(pack, "extent binary, content binary").rdd
    tables.persist(StorageLevel.MEMORY_AND_DISK)
    try:
        yield _CachedRows(tables, held_back)
    finally:
        tables.unpersist()


class _CachedRows(Rows):
    def __init__(self, tables: RDD, held_back: dict[str, bool]) -> None:
        self._tables, self._held_back = tables, held_back
        tables.context.setJobDescription("Reading")
        self._extents = tables.mapPartitions(_extent_of).collect()
        self._starts = [0, *accumulate(extent.rows for extent in self._extents)]
        self.count = self._starts[-1]

    def fold(
        self,
        work: Callable[[TableChunk], Result],
        merge: Callable[[list[Result]], Result],
        title: str = "",
    ) -> Result:
        self._tables.context.setJobDescription(title)
        task = partial(_fold_partition, work, merge, self._starts)
        results = self._tables.mapPartitionsWithIndex(
            lambda index, mine: [run_task(partial(task, index), iter(mine))]
        )
        return fold_partitions(results, partial(_merge_present, merge))

    def head(self, count: int) -> pa.Table:
        starts = self._starts
        wanted = [
            at for at, extent in enumerate(self._extents) if extent.rows and starts[at] < count
        ]
        heads = self._tables.context.runJob(self._tables, partial(_first_rows, count), wanted)
        head = pa.concat_tables(heads).slice(0, count)
        for name, nested in self._held_back.items():
            kind = pa.list_(pa.null()) if nested else pa.null()
            head = head.append_column(name, pa.nulls(len(head), kind))
        return head

    def ranges(self, names: Sequence[str]) -> dict[str, Range]:
        ranges = _joined(self._extents).ranges
        rest = [name for name in names if name not in ranges]
        measured = self.fold(partial(_measure, rest), _joined, "Measuring").ranges if rest else {}
        return {name: (ranges | measured)[name] for name in names}


def _measure(names: list[str], chunk: TableChunk) -> _Extent:
    return _Extent(chunk.count, {name: chunk.range(name) for name in names})


def _pack(
    names: list[str], numeric: Sequence[str], batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for table in gathered(map(pa.table, batches)):
        table = pa.table([countable(column) for column in table.columns], names).combine_chunks()
        chunk = TableChunk(table)
        measured = [f.name for f in table.schema if is_number(f.type) or f.name in numeric]
        sink = pa.BufferOutputStream()
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
            writer.write_table(table)
        extent = pickle.dumps(_measure(measured, chunk))
        yield pa.record_batch({"extent": [extent], "content": [sink.getvalue().to_pybytes()]})


def _unpack(row: Row) -> pa.Table:
    options = pa.ipc.IpcReadOptions(use_threads=False)
    return pa.ipc.open_stream(pa.py_buffer(row.content), options=options).read_all()


def _extent_of(rows: Iterable[Row]) -> list[_Extent]:
    return [_joined([pickle.loads(row.extent) for row in rows])]


def _joined(extents: list[_Extent]) -> _Extent:
    filled = [extent.ranges for extent in extents if extent.rows]
    names = filled[0] if filled else ()
    ranges = {name: widest([known[name] for known in filled]) for name in names}
    return _Extent(sum(extent.rows for extent in extents), ranges)


def _first_rows(count: int, rows: Iterator[Row]) -> Iterator[pa.Table]:
    for row in rows:
        if count > 0:
            head = _unpack(row)[:count]
            count -= len(head)
            # A copy, since a slice is pickled with all of its table.
            yield head.take(pa.array(range(len(head))))


def _fold_partition(
    work: Callable[[TableChunk], Result],
    merge: Callable[[list[Result]], Result],
    starts: list[int],
    index: int,
    rows: Iterator[Row],
) -> Result | None:
    def results(start: int) -> Iterator[Result]:
        for row in rows:
            chunk = TableChunk(_unpack(row), start)
            start += chunk.count
            yield work(chunk)

    if starts[index] == starts[index + 1]:
        return None
    return fold_stream(results(starts[index]), merge)


def _merge_present(merge: Callable[[list[Result]], Result], parts: list) -> Result | None:
    present = [part for part in parts if part is not None]
    return merge(present) if present else None
