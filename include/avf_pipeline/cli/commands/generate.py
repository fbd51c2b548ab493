import datetime

import click

from avf import storage
from avf_pipeline.cli.generate import SHAPES, generate, write


@click.command("generate", context_settings={"show_default": True})
@click.option("--out", required=True, metavar="FILE", help="A .csv or .parquet; may hold {date}.")
@click.option("--rows", type=click.IntRange(min=1), default=10_000)
@click.option("--shape", type=click.Choice(list(SHAPES)), default="payments")
@click.option("--seed", type=click.IntRange(min=0), default=0)
@click.option("--outliers", type=click.FloatRange(0, 0.5), default=0.001, help="Their share.")
@click.option("--date", type=click.DateTime(["%Y-%m-%d"]), help="The last day, for {date}.")
@click.option("--days", type=click.IntRange(min=1), default=1, help="One file for each day.")
def command(
    out: str,
    rows: int,
    shape: str,
    seed: int,
    outliers: float,
    date: datetime.datetime | None,
    days: int,
) -> None:
    """Write seeded test data. The column `label` marks the planted outliers.

    The shapes covertype, kddcup and higgs have the columns of those public data sets, in kind.
    """
    if ("{date}" in out) != bool(date) or (days > 1 and not date):
        raise click.UsageError("daily files need both --date and {date} in --out")
    files = {out: seed}
    if date:
        each = (date.date() - datetime.timedelta(back) for back in reversed(range(days)))
        files = {out.replace("{date}", str(day)): seed * 10**7 + day.toordinal() for day in each}
    for name, its_seed in files.items():
        write(storage.absolute(name), generate(shape, rows, its_seed, outliers))
        click.echo(name)
