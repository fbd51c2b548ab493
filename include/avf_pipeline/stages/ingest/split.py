"""Cutting the wanted days out of one table with a date column, in one pass."""

import datetime as dt
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from avf import storage
from avf.errors import DataError, SettingError, did_you_mean
from avf.table.chunks import Chunk
from avf.table.engine import Engine
from avf.table.rows import Part
from avf.table.values import as_text, plain_type, whole
from avf_pipeline.stages.ingest.typed import REJECTED, load_converted, save_converted
from avf_pipeline.store import WAITING_FOR_IO, WHOLE
from avf_pipeline.store.manifest import Record, fingerprint
from avf_pipeline.store.run import Run


@dataclass
class Slice:
    """The rows of one day that were found so far."""

    parts: list[Part] = field(default_factory=list)
    rows: int = 0
    digest: int = 0
    """The sum of the rows' hashes, which does not depend on how the table was stored."""


def split_by_day(
    run: Run, table: Record, days: list[dt.date], engine: Engine
) -> dict[dt.date, Record]:
    """A day's content is that of its own rows, so a growing table leaves old days as they are."""
    store, recipe = run.store, run.recipe
    keys = {
        day: fingerprint(table.fingerprint, recipe.date_column, recipe.timezone, day)
        for day in days
    }
    stored = WAITING_FOR_IO.map(lambda d: store.manifest(run.name, d).records.get(keys[d]), days)
    found = {day: record for day, record in zip(days, stored, strict=True) if record}
    missing = [day for day in days if day not in found]
    if not missing:
        return found

    source = load_converted(table)
    rows, column = source.rows(engine), _date_column(source.arrow_schema, str(recipe.date_column))
    folders = {day: store.attempt_folder(run.name, day, "ingest") for day in missing}
    slices = rows.fold(partial(_cut, column, recipe.timezone, folders), _merge, "Splitting")
    undated = slices.pop(None).rows
    if undated == rows.count:
        raise DataError(f"date_column: {column} holds no dates")
    notices = list(source.notices)
    if undated:
        notices.append(f"Rows of the table with no {column} belong to no day: {undated:,}.")
    if source.rejected:
        notices.append(
            f"Rows of the table that were rejected belong to no day: {source.rejected:,}."
        )

    # The days must not refer to the table's own files, or every version of it would be kept.
    borrowed = []
    if source.rejected_uri:
        borrowed.append(store.attempt_folder(run.name, WHOLE, "rejected"))
        storage.copy(source.rejected_uri, copy := storage.join(borrowed[0], REJECTED))
        source.rejected_uri = copy

    for day in run.tracked("Splitting", missing):
        record = Record(stage="ingest", fingerprint=keys[day])
        if piece := slices.get(day):
            record.folder, record.borrows = folders[day], borrowed
            record.content = fingerprint(str(rows.schema), piece.rows, piece.digest)
            own = {"parts": piece.parts, "received": piece.rows, "rejected": 0, "notices": notices}
            save_converted(record, source.model_copy(update=own))
        else:
            record.stop("no_data", f"No row of {recipe.source} has {column} on {day}")
        found[day] = store.keep(run.name, day, record)
    return found


def local_days(column: pa.Array, zone: str) -> pa.Array:
    """A time with an offset falls on the zone's calendar; one without is taken as written."""
    column = column.cast(plain_type(column.type))
    if not (pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)):
        column = _as_times(as_text(column))
    if pa.types.is_timestamp(column.type) and column.type.tz:
        column = pc.local_timestamp(column.cast(pa.timestamp(column.type.unit, zone)))
    return column.cast(pa.date32())


def _as_times(text: pa.Array) -> pa.Array:
    iso = pc.replace_substring_regex(text, r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3")
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            return iso.cast(kind)
    raise DataError("date_column: some of its values are not dates; read.date_format may help")


def _date_column(schema: pa.Schema, name: str) -> str:
    if name in schema.names:
        return name
    hint = did_you_mean(name, schema.names)
    raise SettingError(f"date_column: there is no column {name!r}{hint}")


def _cut(
    column: str, zone: str, folders: dict[dt.date, str], chunk: Chunk
) -> dict[dt.date | None, Slice]:
    days = local_days(chunk.column(column), zone)
    slices: dict[dt.date | None, Slice] = {None: Slice(rows=days.null_count)}
    wanted = pc.indices_nonzero(pc.is_in(days, pa.array(list(folders), pa.date32())))
    if len(wanted):
        in_order = wanted.take(pc.sort_indices(days.take(wanted)))
        table, start = chunk.take(in_order.to_numpy()), 0
        hashes = _row_hashes(table)
        for run_of in pc.value_counts(days.take(in_order)).to_pylist():
            day, count = run_of["values"], run_of["counts"]
            uri = storage.join(folders[day], f"{chunk.start:012}.parquet")
            with storage.writing(uri) as path:
                pq.write_table(table.slice(start, count), path)
            slices[day] = Slice([Part(uri)], count, int(hashes[start : start + count].sum()))
            start += count
    chunk.release()
    return slices


def _row_hashes(table: pa.Table) -> np.ndarray:
    import pandas as pd

    # A cell must hash alike whether or not its neighbours are missing, which changes pandas' types.
    columns = []
    for column in table.columns:
        if pa.types.is_integer(column.type):
            columns += [column.fill_null(0), column.is_null()]
        else:
            native = pa.types.is_floating(column.type) or pa.types.is_timestamp(column.type)
            columns.append(column if native else as_text(whole(column)))
    frame = pa.table(columns, names=[str(index) for index in range(len(columns))]).to_pandas()
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()


def _merge(found: list[dict[dt.date | None, Slice]]) -> dict[dt.date | None, Slice]:
    merged: dict[dt.date | None, Slice] = {}
    for slices in found:
        for day, piece in slices.items():
            total = merged.setdefault(day, Slice())
            total.parts += piece.parts
            total.rows += piece.rows
            total.digest = (total.digest + piece.digest) % 2**64
    return merged
