"""From kept raw files to the typed Parquet that every later stage reads."""

import datetime as dt
from dataclasses import replace
from functools import partial

import pyarrow as pa

from avf.errors import DataError
from avf.options import Options
from avf.table.engine import Engine
from avf_pipeline.settings import Recipe
from avf_pipeline.sources.copies import convert_copy
from avf_pipeline.sources.files.convert import Converted, SourceFile, convert
from avf_pipeline.sources.files.hive import partition_values
from avf_pipeline.stages.ingest.raw import address, named_partitions, raw_files
from avf_pipeline.store import Day
from avf_pipeline.store.manifest import Record, cache_key, fingerprint
from avf_pipeline.store.run import Run

CONVERTED, REJECTED = "converted.json", "rejected.csv"


def convert_raw(run: Run, day: Day, raw: Record, engine: Engine) -> Record:
    read, sensitive = run.recipe.read, run.recipe.options.sensitive
    pattern = address(run.recipe.location, day if isinstance(day, dt.date) else dt.date.min)
    key = cache_key("ingest", raw.content, read, sensitive, named_partitions(pattern))

    def build(record: Record) -> None:
        kept = raw_files(raw)
        files = [
            SourceFile(
                file.uri, file.name, () if file.of_table else partition_values(file.name, pattern)
            )
            for file in kept
        ]
        reader = convert_copy if kept[0].of_table else partial(convert, in_place=True)
        try:
            converted = reader(files, record.folder, read, engine, sensitive=sensitive)
        except DataError as error:
            record.stop("invalid", str(error))
            return
        save_converted(record, converted)
        if not converted.received:
            others = f" and {len(files) - 1:,} more files" if len(files) > 1 else ""
            record.stop("no_data", f"No rows in {files[0].name}{others}")
            record.content = ""
        elif converted.rejected == converted.received:
            record.stop("invalid", f"Every row of {files[0].name} was rejected")

    wanted = Record(stage="ingest", fingerprint=key, content=key, borrows=[raw.folder])
    return run.store.once(run.name, day, wanted, build)


def no_data(cause: str) -> Record:
    return Record(stage="ingest", fingerprint=fingerprint(cause)).stop("no_data", cause)


def save_converted(record: Record, converted: Converted) -> None:
    record.write(CONVERTED, converted)
    record.cells = converted.received * len(converted.arrow_schema)


def load_converted(record: Record) -> Converted:
    return record.read(CONVERTED, Converted)


def options_for(recipe: Recipe, schema: pa.Schema) -> Options:
    """Each day's own date is new, so it is not scored. A timestamp still is, by its hour."""
    name, options = recipe.date_column, recipe.options
    if name is None or name not in schema.names or pa.types.is_timestamp(schema.field(name).type):
        return options
    return replace(options, ignore=(*options.ignore, name))
