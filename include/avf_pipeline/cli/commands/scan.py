import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib.abc import MetaPathFinder
from typing import Any

import click

from avf.options import METHODS, Options
from avf_pipeline.cli.commands.read_options import read_options
from avf_pipeline.settings.read import ReadSettings

COLUMNS: dict[str, Any] = {"multiple": True, "metavar": "COL"}


@click.command("scan", context_settings={"show_default": True})
@click.argument("files", nargs=-1, required=True)
@click.option("--out", required=True, metavar="DIR", help="Where the report and its files go.")
@click.option("--method", type=click.Choice(list(METHODS)), default=Options.method)
@click.option("--top", default=Options.top, metavar="K", help="How many rows to rank.")
@click.option("--tail", type=click.Choice(["low", "high", "both"]), default=Options.tail)
@click.option("--aggregate", type=click.Choice(["sum", "mean"]), default=Options.aggregate)
@click.option("--bins", default=Options.bins, help="Equal-width bins for a numeric column.")
@click.option("--all-scores", is_flag=True, help="Also write every row's score.")
@click.option("--findings/--no-findings", default=True, help="Check single cells and pairs.")
@click.option("--baseline", multiple=True, metavar="FILE", help="Score against these rows.")
@click.option("--catalog", metavar="NAME", help="Read the Iceberg table FILE from this catalog.")
@click.option("--id", **COLUMNS, help="An identifier: shown, not scored.")
@click.option("--ignore", **COLUMNS, help="Shown, not scored.")
@click.option("--categorical", multiple=True, metavar="COL|all", help="Count by exact value.")
@click.option("--numeric", **COLUMNS, help="Always put in bins.")
@click.option("--sensitive", **COLUMNS, help="Mask its values in every output.")
@click.option("--segment-by", metavar="COL", help="Judge each row against its own group.")
@click.option("--timezone", metavar="ZONE", help="The clock for the hours of times with an offset.")
@click.option("--label", metavar="COL", help="Measure accuracy against it. It is never scored.")
@click.option("--outlier", multiple=True, metavar="VALUE", help="The label of an outlier.")
@click.option("--spark", is_flag=True, help="Run on a local Spark session.")
@read_options
def command(
    files: tuple[str, ...],
    out: str,
    baseline: tuple[str, ...],
    catalog: str | None,
    spark: bool,
    read: ReadSettings,
    **options: Any,
) -> None:
    """Rank the odd rows of FILES, with no Airflow.

    A FILE is a path, a folder, a glob, or an s3:// or http(s):// address. One Delta Lake or
    Iceberg table may stand in their place.
    """
    with nullcontext() if spark else _without_pandas():
        from avf import storage
        from avf.table.engine import Engine, Threads
        from avf_pipeline.cli.scan import Scan
        from avf_pipeline.report.terminal import render_text

        scan = Scan(files, baseline, storage.absolute(out), read, Options(**options), catalog)
        engine: Engine = Threads(progress=True)
        if spark:
            from avf.spark.engine import LIGHT_JVM, Spark, local_session

            engine = Spark(local_session(LIGHT_JVM))
        click.echo(render_text(scan.run(engine)))


class _NoPandas(MetaPathFinder):
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


@contextmanager
def _without_pandas() -> Iterator[None]:
    """Arrow imports pandas if it can, which takes longer than a small scan does."""
    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
