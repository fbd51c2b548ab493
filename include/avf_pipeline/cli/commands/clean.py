"""`avf clean`: free the space that nothing needs."""

from pathlib import Path

import click


@click.command()
@click.argument("dataset_files", nargs=-1, type=click.Path(path_type=Path))
@click.option("--keep-days", type=click.IntRange(1), help="Instead of each file's retention_days.")
@click.option("--dry-run", is_flag=True, help="Say what would go, and remove nothing.")
def command(dataset_files: tuple[Path, ...], keep_days: int | None, dry_run: bool) -> None:
    """Remove abandoned attempts, superseded work and days past their retention.

    With no file named, it cleans every data set of the project, and the runs on single files.
    What a published report, a baseline or a running task needs is never removed, and only
    retention removes the last copy of a day's data.
    """
    from avf.errors import AvfError
    from avf_pipeline.cli.cleaning import clean
    from avf_pipeline.cli.credentials import use_credentials
    from avf_pipeline.cli.local.homes import remove_dead_homes
    from avf_pipeline.settings import Dataset, default_store, load_dataset, load_datasets
    from avf_pipeline.settings.project import project_folder
    from avf_pipeline.store import Store

    datasets = [load_dataset(path) for path in dataset_files]
    if not dry_run:
        for project in {project_folder(path.parent) for path in dataset_files} or [
            project_folder()
        ]:
            remove_dead_homes(project)
    if not dataset_files:
        datasets, broken = load_datasets()
        for error in broken.values():
            click.echo(f"Skipped {error}", err=True)
        store = default_store()
        single_files = {name for name in Store(store).datasets() if name.startswith("file-")}
        single_files -= {dataset.name for dataset in datasets}
        datasets += [Dataset(name=name, source=".", store=store) for name in sorted(single_files)]
    errors = []
    for dataset in datasets:
        try:
            use_credentials(dataset)
            cleaned = clean(dataset, keep_days or dataset.retention_days, dry_run=dry_run)
        except AvfError as error:  # The others may still free some space.
            errors.append(f"{dataset.name}: {error}")
            continue
        megabytes = sum(file.size for file in cleaned.files) / 1e6
        line = f"{'would remove' if dry_run else 'removed'} {len(cleaned.files):,} files"
        line += f", {megabytes:,.1f} MB"
        if cleaned.expired:
            line += f"; the days up to {cleaned.expired[-1]} are past retention"
        if cleaned.open_runs:
            line += f"; spared the days of unfinished runs ({cleaned.open_runs})"
        click.echo(f"{dataset.name}: {line}")
        if days := cleaned.unmasked:
            click.echo(
                f"{dataset.name}: {len(days):,} reports from {days[0]} to {days[-1]} were made "
                "before a sensitive column was named; run those days again to mask it",
                err=True,
            )
    if errors:
        raise AvfError("\n".join(errors))
