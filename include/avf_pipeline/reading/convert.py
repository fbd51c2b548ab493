"""Users' files to typed, flat Parquet."""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
from pyarrow import csv, json, parquet

from avf import storage
from avf.engine import Engine
from avf.errors import DataError
from avf.rows import Part
from avf_pipeline.outcome import InputFile
from avf_pipeline.reading.converted import Converted, pack
from avf_pipeline.reading.formats import format_of
from avf_pipeline.reading.settings import ReadSettings


class SourceFile(NamedTuple):
    uri: str
    name: str


def convert(
    files: Sequence[SourceFile],
    out: str,
    settings: ReadSettings,
    engine: Engine,
    *,
    in_place: bool = False,
    sensitive: Sequence[str] = (),
) -> Converted:
    done, schemas = Converted(), []
    for number, file in enumerate(files):
        table = _read(file, settings)
        done.inputs.append(InputFile(name=file.name, first_row=done.received, rows=len(table)))
        if len(table):
            uri = storage.join(out, f"part-{number:05}.parquet")
            with storage.writing(uri) as path:
                parquet.write_table(table, path, row_group_size=1 << 18)
            done.parts.append(Part(uri, done.received))
            done.received += len(table)
            schemas.append(table.schema)
    if schemas:
        done.packed_schema = pack(pa.unify_schemas(schemas, promote_options="permissive"))
    return done


def _read(file: SourceFile, settings: ReadSettings) -> pa.Table:
    import zipfile

    with storage.reading(file.uri) as path:
        if not path.stat().st_size:
            return pa.table({})
        try:
            kind = settings.format or format_of(file.name, b"").name
            if kind == "parquet":
                return parquet.read_table(path)
            if kind == "jsonl":
                return json.read_json(path).flatten()
            source = path
            if file.name.endswith(".zip"):
                archive = zipfile.ZipFile(path)
                source = archive.open(archive.namelist()[0])  # type: ignore[assignment]
            return csv.read_csv(
                source,
                csv.ReadOptions(column_names=list(settings.names), encoding=settings.encoding),
                csv.ParseOptions(delimiter=settings.delimiter or ",", newlines_in_values=True),
            )
        except pa.ArrowInvalid as error:
            raise DataError(f"{file.name}: {error}") from None
