"""`avf show`: what is published."""

import datetime as dt
from pathlib import Path

import click


@click.command()
@click.argument("dataset_file", type=click.Path(path_type=Path))
@click.option(
    "--date", type=click.DateTime(["%Y-%m-%d"]), help="By default the latest, by the data's date."
)
@click.option("--json", "as_json", is_flag=True, help="Print summary.json.")
@click.option("--list", "as_list", is_flag=True, help="List every day, and mark the stale ones.")
def command(dataset_file: Path, date: dt.datetime | None, as_json: bool, as_list: bool) -> None:
    """Print a day's published result."""
    from avf.errors import AvfError
    from avf_pipeline.cli.credentials import use_credentials
    from avf_pipeline.report.terminal import render_text
    from avf_pipeline.settings import load_dataset
    from avf_pipeline.store import Store, read_committed, read_outcome

    dataset = load_dataset(dataset_file)
    use_credentials(dataset)
    store = Store(dataset.store)
    if date is None:
        days = store.days(dataset.name)
    else:
        days = [day] if (day := store.day(dataset.name, date.date())) else []
    if not days:
        when = f" for {date.date()}" if date else ""
        raise AvfError(f"{dataset.name} has no result{when} in {store.uri}; `avf run` makes one")
    if as_list:
        for day in days:
            click.echo(f"{day.date}  {day.status:8}{'stale  ' * day.stale}{day.headline}")
        return
    day = days[-1]
    click.echo(read_committed(day.summary) if as_json else render_text(read_outcome(day.summary)))
    if day.stale:
        changed = ", ".join(day.revised)
        click.echo(
            f"This report is stale: the data of {changed} changed. Run it again.", err=as_json
        )
