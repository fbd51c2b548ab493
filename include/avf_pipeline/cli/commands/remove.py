"""`avf remove`: take a day or a whole data set out of the store."""

import datetime as dt
from pathlib import Path

import click

DATE = click.DateTime(["%Y-%m-%d"])


@click.command()
@click.argument("dataset")
@click.option("--date", type=DATE, help="Only this day.")
@click.option("--to", type=DATE, help="The last day of a range, included.")
@click.option("--store", "store_uri", help="With a name: its store, if not the default one.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@click.option("--force", is_flag=True, help="Go ahead though a run that died is unfinished.")
def command(
    dataset: str,
    date: dt.datetime | None,
    to: dt.datetime | None,
    store_uri: str | None,
    yes: bool,
    force: bool,
) -> None:
    """Remove a data set, or some of its days, with the kept copies of their data.

    DATASET is a data set file, or the name of a data set in the store. The source is not touched.
    """
    from avf import storage
    from avf.errors import SettingError, did_you_mean
    from avf_pipeline.cli.cleaning import remove_dataset, remove_days
    from avf_pipeline.cli.credentials import use_credentials
    from avf_pipeline.settings import default_store, load_dataset, load_datasets
    from avf_pipeline.stages.resolve import days_between
    from avf_pipeline.store import Store

    if to and not date:
        raise click.UsageError("--to needs --date")
    if Path(dataset).is_file():
        configured = [load_dataset(dataset)]
    else:
        configured = [found for found in load_datasets()[0] if found.name == dataset]
    for found in configured:
        use_credentials(found)
    name, uri = (configured[0].name, configured[0].store) if configured else (dataset, None)
    store = Store(storage.absolute(store_uri).rstrip("/") if store_uri else uri or default_store())
    if name not in (names := store.datasets()):
        raise SettingError(f"{store.uri} has no data set {name!r}{did_you_mean(name, names)}")

    what, days = f"all of {name}, its answers too", []
    if date:
        stored = store.manifests(name)
        asked = map(str, days_between(date.date(), (to or date).date()))
        days = [d for d in asked if d in stored and (stored[d].records or stored[d].published)]
        if not days:
            raise SettingError(f"{store.uri} has nothing of {name} for those days")
        what = f"{name} {days[0]}" + (f" to {days[-1]}" if days[1:] else "")
    if not yes:
        click.confirm(f"Remove {what}, from {store.uri}? It cannot be undone", abort=True)
    if days:
        remove_days(store, name, days, force)
    else:
        remove_dataset(store, name, force)
    click.echo(f"Removed {what}.")
    if configured:
        click.echo("A later run reads again whatever it needs that the source still has.")
