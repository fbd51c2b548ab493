"""From the copy of a table's rows to the typed, flat Parquet that files are turned into too."""

from collections.abc import Sequence

from avf import storage
from avf.table.engine import Engine
from avf_pipeline.outcome import InputFile
from avf_pipeline.settings.read import ReadSettings
from avf_pipeline.sources.files.convert import SourceFile, convert
from avf_pipeline.sources.files.converted import Converted
from avf_pipeline.sources.ordering import gather, write_ordered
from avf_pipeline.sources.table import DayFilter, Table


def convert_copy(
    files: Sequence[SourceFile],
    out: str,
    settings: ReadSettings,
    engine: Engine,
    sensitive: Sequence[str],
) -> Converted:
    """Each file's name is the table's origin."""
    settings = settings.model_copy(update={"format": "parquet"})
    done = convert(files, out, settings, engine, in_place=True, sensitive=sensitive)
    if files:
        done.inputs = [InputFile(name=files[0].name, first_row=0, rows=done.received)]
    return done


def read_table(
    table: Table,
    day: DayFilter,
    out: str,
    settings: ReadSettings,
    engine: Engine,
    sensitive: Sequence[str],
) -> Converted:
    """Copy and convert in one go, for a command that keeps nothing."""
    found = gather(table.select(day), day, sensitive, storage.join(out, "runs"), engine)
    files = [SourceFile(uri, table.origin) for uri in write_ordered(found, sensitive, out, engine)]
    return convert_copy(files, out, settings, engine, sensitive)
