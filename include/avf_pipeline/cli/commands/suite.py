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
    from avf_pipeline.sources.files.convert import SourceFile, convert
    from avf_pipeline.sources.files.find import find_files
    from avf_pipeline.stages.ingest.raw import address
    from avf_pipeline.stages.resolve import resolve
    from avf_pipeline.stages.validate.gx.suites import draft_suite

    dataset = load_dataset(dataset_file)
    use_credentials(dataset)
    target = str(dataset.suite)
    if storage.stat(target) and not force:
        raise SettingError(f"{target} exists; --force replaces it")
    (day,) = resolve(dataset, dt.datetime.now(dt.UTC), date=date)
    pattern = address(dataset.source, day)
    files = [SourceFile(file.uri, storage.shown(file.uri)) for file in find_files(pattern)]
    with tempfile.TemporaryDirectory(prefix="avf-") as folder:
        secrets, engine = dataset.options.sensitive, Threads(progress=True)
        converted = convert(files, folder, dataset.read, engine, in_place=True, sensitive=secrets)
        if not converted.received:
            raise DataError(f"{storage.shown(pattern)}: no rows; --date chooses another day")
        sample = converted.rows(Threads()).head(SAMPLE_ROWS)
    options = converted.masking(dataset.options)
    check_names(sample.schema.names, options)
    storage.write_bytes(target, draft_suite(dataset.name, sample, options).encode())
    click.echo(f"Wrote {target} from {len(sample):,} rows. Read it over: a sample proves little.")
