"""`avf init`: a working Airflow project."""

from pathlib import Path

import click

SHIPPED = ("dags/*.py", "include/datasets/*.yaml", "expectations/*.json")


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """Write the DAGs, example data sets and a suite. Files that exist are left alone."""
    from avf import storage
    from avf_pipeline.settings.project import shipped_files

    shipped = shipped_files()
    files = {
        path.relative_to(shipped): path.read_bytes()
        for pattern in SHIPPED
        for path in sorted(shipped.glob(pattern))
    }
    for name, content in files.items():
        exists = (folder / name).exists()
        if not exists:
            storage.write_bytes(str((folder / name).absolute()), content)
        click.echo(f"{'kept ' if exists else 'wrote'}  {folder / name}")
    click.echo(
        f"\nNext, in {folder.absolute()}:\n"
        "  avf run include/datasets/flights.yaml --date 2013-02-08\n"
        "  avf up"
    )
