"""From kept raw files to the typed Parquet that every later stage reads."""

from dataclasses import replace

import pyarrow as pa

from avf.errors import DataError
from avf.options import Options
from avf.table.engine import Engine
from avf_pipeline.settings import Recipe
from avf_pipeline.sources.files.convert import Converted, SourceFile, convert
from avf_pipeline.stages.ingest.raw import raw_files
from avf_pipeline.store import Day
from avf_pipeline.store.manifest import Record, cache_key
from avf_pipeline.store.run import Run

CONVERTED, REJECTED = "converted.json", "rejected.csv"


def convert_raw(run: Run, day: Day, raw: Record, engine: Engine) -> Record:
    read, sensitive = run.recipe.read, run.recipe.options.sensitive
    key = cache_key("ingest", raw.content, read, sensitive)

    def build(record: Record) -> None:
        files = [SourceFile(uri=file.uri, name=file.name) for file in raw_files(raw)]
        try:
            converted = convert(
                files, record.folder, read, engine, in_place=True, sensitive=sensitive
            )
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
