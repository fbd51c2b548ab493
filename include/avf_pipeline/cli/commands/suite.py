"""`avf suite`: draft a Great Expectations suite from a sample of a data set."""

import datetime as dt
import tempfile
from pathlib import Path

import click

SAMPLE_ROWS = 500_000


@click.command()
@click.argument("dataset_file", type=click.Path(path_type=Path))
@click.option("--date", metavar="YYYY-MM-DD", help="A good day. By default the last whole one.")
@click.option("--force", is_flag=True, help="Replace the suite that is there.")
def command(dataset_file: Path, date: str | None, force: bool) -> None:
    """Draft a suite in expectations/ from a sample of the data."""
    from avf import storage
    from avf.counting.roles import check_names
    from avf.errors import DataError, SettingError
    from avf.table.engine import Threads
    from avf_pipeline.cli.credentials import use_credentials
    from avf_pipeline.settings import load_dataset
    from avf_pipeline.settings.source import Query
    from avf_pipeline.sources.copies import read_table
    from avf_pipeline.sources.files.convert import convert
    from avf_pipeline.sources.files.find import find_files
    from avf_pipeline.sources.opening import open_query, open_table
    from avf_pipeline.sources.table import Table
    from avf_pipeline.stages.ingest.raw import address, source_file
    from avf_pipeline.stages.ingest.tables import day_filter
    from avf_pipeline.stages.resolve import resolve
    from avf_pipeline.stages.validate.gx.suites import draft_suite

    dataset = load_dataset(dataset_file)
    use_credentials(dataset)
    target = str(dataset.suite)
    if storage.stat(target) and not force:
        raise SettingError(f"{target} exists; --force replaces it")
    (day,) = resolve(dataset, dt.datetime.now(dt.UTC), date=date)
    pattern = address(dataset.location, day)
    read, secrets, engine = dataset.read, dataset.options.sensitive, Threads(progress=True)
    if isinstance(dataset.source, Query):
        from avf_pipeline.airflow.databases import find_database

        table: Table | None = open_query(dataset.source, dataset, find_database)
    else:
        table = open_table(pattern or dataset.source)
    with tempfile.TemporaryDirectory(prefix="avf-") as folder:
        if table:
            converted = read_table(table, day_filter(dataset, day), folder, read, engine, secrets)
        else:
            files = [source_file(file, pattern, dataset) for file in find_files(pattern)]
            converted = convert(files, folder, read, engine, in_place=True, sensitive=secrets)
        if not converted.received:
            shown = table.name if table else storage.shown(pattern)
            raise DataError(f"{shown}: no rows; --date chooses another day")
        sample = converted.rows(Threads()).head(SAMPLE_ROWS)
    options = converted.masking(dataset.options)
    check_names(sample.schema.names, options)
    storage.write_bytes(target, draft_suite(dataset.name, sample, options).encode())
    click.echo(f"Wrote {target} from {len(sample):,} rows. Read it over: a sample proves little.")
