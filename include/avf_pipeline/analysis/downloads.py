"""A CSV file for each alarm and pattern, with all of its rows as they came."""

import codecs
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from avf import storage
from avf.counting.roles import user_columns
from avf.options import ROW, Options
from avf.table.chunks import Chunk
from avf.table.rows import Rows
from avf_pipeline.analysis.files import append_csv, read_parts
from avf_pipeline.analysis.views import shown_column
from avf_pipeline.monitor.profile.cells import Clock
from avf_pipeline.monitor.selection import Selection
from avf_pipeline.outcome import InputFile

DOWNLOAD = "avf_download"
BATCH_BYTES = 32 << 20


@dataclass(frozen=True)
class _Job:
    selections: list[Selection]
    options: Options
    clock: Clock
    out: str


def write_downloads(
    rows: Rows,
    selections: Mapping[str, Selection],
    inputs: Sequence[InputFile],
    options: Options,
    clock: Clock,
    out: str,
) -> dict[str, str]:
    """Each selection's file by its name. Tasks write parts, which are then streamed into them."""
    if not selections:
        return {}
    job = _Job(list(selections.values()), options, clock, out)
    parts = rows.fold(partial(_write_part, job), _joined, "Collecting rows")
    uris = {name: storage.join(out, f"{name}.csv") for name in selections}
    with ExitStack() as stack:
        paths = [stack.enter_context(storage.writing(uri)) for uri in uris.values()]
        for path in paths:
            path.write_bytes(codecs.BOM_UTF8)
        for table in _batched(read_parts(parts)):
            for number in pc.unique(table[DOWNLOAD]).to_pylist():
                mine = table.filter(pc.field(DOWNLOAD) == number).combine_chunks()
                mine = mine.drop_columns(DOWNLOAD)
                with paths[number].open("ab") as file:
                    append_csv(
                        file, _with_sources(mine, inputs), file.tell() == len(codecs.BOM_UTF8)
                    )
    for part in parts:
        storage.delete(part)
    return uris


def _write_part(job: _Job, chunk: Chunk) -> list[str]:
    found = [selection.positions(chunk, job.clock) for selection in job.selections]
    positions = np.concatenate(found)
    if not len(positions):
        return []
    table = chunk.take(positions)
    columns = {name: shown_column(table, name, job.options) for name in user_columns(table.schema)}
    number = np.repeat(np.arange(len(found)), [len(each) for each in found])
    uri = storage.join(job.out, f"download-{chunk.start}.parquet")
    with storage.writing(uri) as path:
        pq.write_table(pa.table({DOWNLOAD: number, ROW: table[ROW]} | columns), path)
    return [uri]


def _joined(parts: list[list[str]]) -> list[str]:
    return list(chain.from_iterable(parts))


def _batched(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Parts are mostly tiny, and each write to a CSV file has a fixed cost for each column."""
    batch, size = [], 0
    for table in tables:
        batch.append(table)
        size += table.nbytes
        if size >= BATCH_BYTES:
            yield pa.concat_tables(batch)
            batch, size = [], 0
    if batch:
        yield pa.concat_tables(batch)


def _with_sources(table: pa.Table, inputs: Sequence[InputFile]) -> pa.Table:
    if not inputs:
        return table
    inputs = sorted(inputs, key=lambda file: (file.first_row, file.rows))
    firsts, numbers = np.array([file.first_row for file in inputs]), table[ROW].to_numpy()
    which = (np.searchsorted(firsts, numbers, "right") - 1).clip(0)
    table = table.add_column(1, "avf_file", pa.array([file.name for file in inputs]).take(which))
    return table.add_column(2, "avf_row_in_file", pa.array(numbers - firsts[which] + 1))
