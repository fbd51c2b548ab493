"""Batches gathered into one row group, typed column by column."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import types

from avf import storage
from avf.options import ROW, STRAY_PREFIX
from avf.table.values import as_text, is_number, is_text, whole
from avf_pipeline.settings.read import ReadSettings
from avf_pipeline.sources.files.cells.column import cells_of
from avf_pipeline.sources.files.cells.decide import Reading
from avf_pipeline.sources.files.formats.columns import unmistakable

SAMPLE = 1024


class RawColumns:
    def __init__(self, tables: Sequence[pa.Table], settings: ReadSettings) -> None:
        runs = [pa.concat_tables(run) for _, run in groupby(tables, lambda table: table.schema)]
        columns = [dict(zip(run.column_names, run.columns, strict=True)) for run in runs]
        lengths = [len(run) for run in runs]
        self._cells = {}
        for name in dict.fromkeys(name for run in columns for name in run):
            pieces = [
                run.pop(name, None) or pa.chunked_array([pa.nulls(length)])
                for run, length in zip(columns, lengths, strict=True)
            ]
            self._cells[name] = cells_of(_joined(pieces), name, settings)
        self.evidence = {name: cells.evidence for name, cells in self._cells.items()}

    def table(self, readings: Mapping[str, Reading]) -> pa.Table:
        """The columns that have a reading, and after them the companions of those with strays."""
        typed = {n: cells.read(readings[n]) for n, cells in self._cells.items() if n in readings}
        values = {name: column.values for name, column in typed.items()}
        strays = {
            STRAY_PREFIX + name: c.strays for name, c in typed.items() if c.strays is not None
        }
        return pa.table(values | strays)


def write_part(table: pa.Table, uri: str, row_numbers: np.ndarray | None) -> None:
    if row_numbers is not None:
        table = table.append_column(ROW, pa.array(row_numbers))
    named = list(zip(table.column_names, table.columns, strict=True))
    # A third faster to write than a dictionary, and as small.
    deltas = {name: "DELTA_BINARY_PACKED" for name, column in named if column.type == pa.int64()}
    with storage.writing(uri) as path:
        pq.write_table(
            table,
            path,
            row_group_size=len(table),
            use_dictionary=[
                name for name, column in named if name not in deltas and _repeats(column)
            ],
            column_encoding=deltas,
            write_statistics=[name for name, column in named if not is_text(column.type)],
            compression="snappy",
            write_batch_size=1 << 14,
            # With Arrow's own schema, dictionaries would be read back as such by every reader.
            store_schema=not any(types.is_dictionary(kind) for kind in table.schema.types),
        )


def _repeats(column: pa.ChunkedArray) -> bool:
    if types.is_dictionary(column.type):
        return True
    sample = column[:SAMPLE]
    return column.type != pa.null() and len(sample.unique()) < len(sample) / 2


def _joined(pieces: list[pa.ChunkedArray]) -> pa.Array:
    """Where files disagree on a type, the rules for text settle it."""
    filled = [piece for piece in pieces if piece.null_count < len(piece)]
    kinds = {piece.type for piece in filled}
    if kinds == {pa.int64(), pa.float64()}:
        with suppress(pa.ArrowInvalid):
            return _concatenated(pieces, pa.float64())
    if len(kinds) > 1:
        has_numbers = 2 * sum(len(p) for p in filled if is_number(p.type)) >= sum(map(len, filled))
        pieces = [pa.chunked_array([_spelled(piece, has_numbers)]) for piece in pieces]
        kinds = {pa.string()}
    return _concatenated(pieces, kinds.pop() if kinds else pa.null())


def _spelled(piece: pa.ChunkedArray, among_numbers: bool) -> pa.Array:
    text = as_text(piece)
    return unmistakable(text) if among_numbers and types.is_floating(piece.type) else text


def _concatenated(pieces: list[pa.ChunkedArray], kind: pa.DataType) -> pa.Array:
    arrays = [
        array
        for piece in pieces
        for array in (
            piece.cast(kind).chunks
            if piece.null_count < len(piece)
            else [pa.nulls(len(piece), kind)]
        )
    ]
    return whole(pa.chunked_array(arrays, kind))
