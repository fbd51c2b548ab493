"""`avf show`: what is published."""

import datetime as dt
import json
from typing import TYPE_CHECKING

import click

from avf_pipeline.cli.commands import answer_options as shared

if TYPE_CHECKING:
    from avf_pipeline.store import PublishedDay


@click.command()
@shared.dataset_argument
@click.option(
    "--date", type=click.DateTime(["%Y-%m-%d"]), help="By default the latest, by the data's date."
)
@click.option("--json", "as_json", is_flag=True, help="Print summary.json, or the list as JSON.")
@click.option("--list", "as_list", is_flag=True, help="List every day, and mark the stale ones.")
def command(named: str, date: dt.datetime | None, as_json: bool, as_list: bool) -> None:
    """Print a day's published result.

    DATASET is a data set's name or file.
    """
    from avf.errors import AvfError
    from avf_pipeline.report.terminal import render_text
    from avf_pipeline.report.wording import plain
    from avf_pipeline.store import Store, read_outcome, read_summary

    dataset = shared.open_dataset(named)
    store = Store(dataset.store)
    if date is None:
        days = store.days(dataset.name)
    else:
        days = [day] if (day := store.day(dataset.name, date.date())) else []
    if as_list and as_json:
        click.echo(json.dumps([_listed(day) for day in days], indent=1))
        return
    if not days:
        when = f" for {date.date()}" if date else ""
        raise AvfError(f"{dataset.name} has no result{when} in {store.uri}; `avf run` makes one")
    if as_list:
        for day in days:
            headline = plain(day.headline, 1000)
            click.echo(f"{day.date}  {day.status:8}  {'stale  ' * day.stale}{headline}")
        return
    day = days[-1]
    if as_json:
        click.echo(json.dumps(json.loads(read_summary(day.summary)), indent=1))
    else:
        click.echo(render_text(read_outcome(day.summary)))
    if day.stale:
        changed = ", ".join(day.revised)
        click.echo(
            f"This report is stale: the data of {changed} changed. Run it again.", err=as_json
        )


def _listed(day: "PublishedDay") -> dict[str, object]:
    return {
        "date": str(day.date),
        "status": day.status,
        "headline": day.headline,
        "stale": day.stale,
        "report": day.edition.report,
        "summary": day.summary,
    }
