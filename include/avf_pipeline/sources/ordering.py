"""Copies a table's rows to Parquet, in an order that follows from the rows alone.

Tables and queries promise no order, yet samples and ties go by position. So rows are sorted by
their hash, and a compaction or another query plan gives the very same copy. Rows that do not fit in
memory are sorted in runs, which are then merged by ranges of the hash.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from avf import storage
from avf.table.engine import Engine, Threads
from avf_pipeline.sources.files.sensitive import named_columns
from avf_pipeline.sources.hashing import RowHasher
from avf_pipeline.sources.table import DayFilter, Reader, Selection

HELD_BYTES = 256 << 20
"""A smaller day is sorted in one piece."""
RUN_BYTES = 96 << 20
BLOCK_ROWS, BLOCK_BYTES = 1 << 15, 16 << 20
"""Hashing is fastest on blocks that stay in the processor's cache."""
RANGES = 512
GROUP_CELLS = 10_000_000
KEYS = ("avf_order", "avf_hash")


@dataclass
class Gathered:
    """A day's rows, read but not yet written."""

    rows: int = 0
    size: int = 0
    digest: int = 0
    """The sum of the rows' hashes."""
    columns: str = ""
    held: list[pa.Table] = field(default_factory=list)
    runs: list[str] = field(default_factory=list)


def gather(
    selection: Selection, day: DayFilter, sensitive: Sequence[str], scratch: str, engine: Engine
) -> Gathered:
    """`scratch` is a folder that the engine's workers can write, and the caller removes."""
    readers = selection.readers(not isinstance(engine, Threads))
    read = partial(_read, day, sensitive, scratch, len(readers) == 1)
    if len(readers) == 1:
        return read((0, readers[0]))
    total = Gathered()
    for found in engine.map(read, list(enumerate(readers)), "Reading"):
        total.rows += found.rows
        total.size += found.size
        total.digest = (total.digest + found.digest) % 2**64
        total.columns = total.columns or found.columns
        total.runs += found.runs
    return total


def write_ordered(
    found: Gathered, sensitive: Sequence[str], folder: str, engine: Engine
) -> list[str]:
    """The files, in the order of their rows."""
    count = min(
        RANGES, math.ceil(found.size / (RUN_BYTES if found.size > HELD_BYTES else HELD_BYTES))
    )
    shares = [range(RANGES * n // count, RANGES * (n + 1) // count) for n in range(count)]
    write = partial(_write_share, found, sensitive, folder)
    uris = engine.map(write, shares, "Sorting") if count > 1 else map(write, shares)
    return [uri for uri in uris if uri]


def _read(
    day: DayFilter,
    sensitive: Sequence[str],
    scratch: str,
    alone: bool,
    numbered: tuple[int, Reader],
) -> Gathered:
    number, reader = numbered
    found, hasher, spilled = Gathered(), RowHasher(), 0

    def spill() -> None:
        found.runs.append(storage.join(scratch, f"run-{number}-{len(found.runs)}.arrow"))
        _write_run(pa.concat_tables(found.held), found.runs[-1])
        found.held = []

    for block in _blocks(map(day.keep, reader())):
        secret = _secret_places(block.schema, sensitive)
        shown = (column for place, column in enumerate(block.columns) if place not in secret)
        order = hasher.rows(shown, np.ones(len(block), np.uint64))
        hashes = hasher.rows((block.column(place) for place in secret), order)
        found.held.append(block.append_column(KEYS[0], [order]).append_column(KEYS[1], [hashes]))
        found.rows += len(block)
        found.digest = (found.digest + int(hashes.sum())) % 2**64
        found.columns = found.columns or ", ".join(f"{f.name}: {f.type}" for f in block.schema)
        if hasher.size - spilled > (HELD_BYTES if alone and not spilled else RUN_BYTES):
            spilled = hasher.size
            spill()
    if found.held and (found.runs or not alone):
        spill()
    found.size = hasher.size
    return found


def _blocks(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
    pending, rows, size = [], 0, 0
    for batch in batches:
        for start in range(0, len(batch), BLOCK_ROWS):
            pending.append(piece := batch.slice(start, BLOCK_ROWS))
            rows, size = rows + len(piece), size + piece.nbytes
            if rows >= BLOCK_ROWS or size >= BLOCK_BYTES:
                yield pa.Table.from_batches(pending)
                pending, rows, size = [], 0, 0
    if pending:
        yield pa.Table.from_batches(pending)


def _secret_places(schema: pa.Schema, sensitive: Sequence[str]) -> list[int]:
    """These only break ties: else a row's published position would tell its masked value."""
    named = {name for secret in sensitive for name in named_columns(schema.names, secret)}
    return [
        place
        for place, column in enumerate(schema)
        if column.name in named or (sensitive and pa.types.is_nested(column.type))
    ]


def _write_run(table: pa.Table, uri: str) -> None:
    """One batch for each range of the hash, so that a range can be read by itself."""
    ranges = (table[KEYS[0]].to_numpy() // np.uint64(2**64 // RANGES)).astype(np.uint16)
    (batch,) = table.take(np.argsort(ranges, kind="stable")).combine_chunks().to_batches()
    counts = np.bincount(ranges, minlength=RANGES)
    with storage.writing(uri) as path, pa.ipc.new_file(str(path), table.schema) as writer:
        for end, count in zip(np.cumsum(counts), counts, strict=True):
            writer.write_batch(batch.slice(end - count, count))


def _write_share(found: Gathered, sensitive: Sequence[str], folder: str, share: range) -> str:
    tables = list(found.held)
    for run in found.runs:
        with storage.open_input(run) as file:
            reader = pa.ipc.open_file(file)
            tables.append(pa.Table.from_batches([reader.get_batch(place) for place in share]))
    table = pa.concat_tables(tables)
    if not len(table):
        return ""
    by_id = len(share) == RANGES and 0 not in _secret_places(table.schema, sensitive)
    order = _by_leading_id(table) if by_id else None
    if order is None:
        order = _by_hash(table)
    table = table.select(range(table.num_columns - len(KEYS))).take(order)
    uri = storage.join(folder, f"rows-{share.start:03}.parquet")
    with storage.writing(uri) as path:
        rows = min(1 << 19, max(1, GROUP_CELLS // table.num_columns))
        pq.write_table(table, path, row_group_size=rows, dictionary_pagesize_limit=1 << 16)
    return uri


def _by_hash(table: pa.Table) -> np.ndarray:
    first, second = (table[key].to_numpy() for key in KEYS)
    return np.argsort(first) if np.array_equal(first, second) else np.lexsort((second, first))


def _by_leading_id(table: pa.Table) -> np.ndarray | None:
    """Most tables begin with a unique number. In its order they read as an export of them does."""
    first = table.column(0)
    if not pa.types.is_integer(first.type) or first.null_count:
        return None
    ids = first.to_numpy()
    order = np.argsort(ids)
    return order if np.diff(ids[order]).all() else None
