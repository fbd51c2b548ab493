"""Cutting checks into independent pieces of work, each of which reads only a few columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from avf.table.chunks import Chunk
from avf.table.rows import Rows
from avf.table.values import plain_type
from avf_pipeline.stages.validate.columns import count_buckets, joined, read_bucket, read_column
from avf_pipeline.stages.validate.gx.judge import as_frame, judge
from avf_pipeline.stages.validate.gx.plan import PlannedCheck, Reach
from avf_pipeline.stages.validate.gx.values import read_text
from avf_pipeline.stages.validate.results import CheckCount

PIECE_ROWS = 2_000_000


@dataclass(frozen=True)
class WorkUnit:
    checks: dict[int, PlannedCheck]
    """By place in the suite. They share their reach and columns."""
    schema: pa.Schema
    chunks: Sequence[Chunk]
    bucket: int = 0
    buckets: int = 1

    @property
    def first(self) -> PlannedCheck:
        return next(iter(self.checks.values()))


def cut(checks: dict[int, PlannedCheck], rows: Rows, schema: pa.Schema) -> Iterator[WorkUnit]:
    groups: dict[object, dict[int, PlannedCheck]] = {}
    for place, check in checks.items():
        view = check.reads_text, check.settings.get("strftime_format")
        groups.setdefault((check.reach, check.subject, check.columns, view), {})[place] = check
    for group in groups.values():
        match next(iter(group.values())).reach:
            case Reach.ROWS:
                runs = groupby(rows.chunks, lambda chunk: chunk.start // PIECE_ROWS)
                yield from (WorkUnit(group, schema, list(chunks)) for _, chunks in runs)
            case Reach.KEYS:
                count = count_buckets(rows.count)
                yield from (WorkUnit(group, schema, rows.chunks, at, count) for at in range(count))
            case _:
                yield WorkUnit(group, schema, rows.chunks)


def work(unit: WorkUnit) -> dict[int, CheckCount]:
    if unit.first.reach is Reach.ROWS:
        return _row_by_row(unit)
    frame = _frame(unit)
    return {place: judge(check.expectation, frame) for place, check in unit.checks.items()}


def _row_by_row(unit: WorkUnit) -> dict[int, CheckCount]:
    """Most data passes, and a few of its values can prove it. Only a failure needs every row."""
    names = unit.first.columns
    read = {name: [_read(unit.first, chunk, name) for chunk in unit.chunks] for name in names}
    start, count = unit.chunks[0].start, sum(chunk.count for chunk in unit.chunks)
    counts, frame = {}, None
    for place, check in unit.checks.items():
        if check.of_one_value:
            arrays = read[names[0]]
            few = _extremes if check.settled_by_extremes else _distinct
            witnesses = few(joined([few(array) for array in arrays]))
            counted = judge(check.expectation, as_frame(pa.table({names[0]: witnesses})))
            if counted.failing == 0:
                skipped = 0 if check.counts_missing else sum(array.null_count for array in arrays)
                counts[place] = CheckCount(considered=count - skipped, failing=0)
                continue
        if frame is None:
            table = pa.table({name: joined(arrays) for name, arrays in read.items()})
            index = pd.RangeIndex(start, start + count)
            # GX cannot compare two columns of pandas' nullable types.
            frame = as_frame(table, index, nullable=len(check.subject) == 1)
        counts[place] = judge(check.expectation, frame)
    return counts


def _frame(unit: WorkUnit) -> pd.DataFrame:
    check, chunks = unit.first, unit.chunks
    if check.reach is Reach.COUNT:
        return pd.DataFrame(index=pd.RangeIndex(sum(chunk.count for chunk in chunks)))
    if check.reach is Reach.NAMES:
        return as_frame(unit.schema.empty_table())
    if check.reach is Reach.KEYS:
        return as_frame(
            *read_bucket(chunks, check.columns, check.subject, unit.bucket, unit.buckets)
        )
    keep = {Reach.EXTREMES: _extremes, Reach.DISTINCT: _distinct}.get(
        check.reach, lambda each: each
    )
    columns = {
        name: keep(joined([keep(_read(check, chunk, name)) for chunk in chunks]))
        for name in check.columns
    }
    return as_frame(pa.table(columns), nullable=len(check.subject) <= 1)


def _read(check: PlannedCheck, chunk: Chunk, name: str) -> pa.Array:
    if check.reads_text and name in check.subject:
        return read_text(chunk, name, check.settings.get("strftime_format"))
    return read_column(chunk, name)


def _distinct(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    return values.unique().cast(plain_type(values.type))


def _extremes(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not (pa.types.is_integer(values.type) or pa.types.is_floating(values.type)):
        values = _distinct(values)
        if len(values) <= 3:
            return values
    ends = pc.min_max(values)
    return pa.array([ends["min"], ends["max"], *[None] * bool(values.null_count)], values.type)
