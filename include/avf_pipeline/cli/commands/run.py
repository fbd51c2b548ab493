"""`avf run`: a day or a range of days through the real DAG, with no server."""

from __future__ import annotations

import datetime as dt
import sys
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from avf_pipeline.cli.signals import interrupt_on_signals

if TYPE_CHECKING:
    from avf_pipeline.store.run import Progress, Run

QUIET_SECONDS = 10


@click.command()
@click.argument("dataset_file", type=click.Path(path_type=Path))
@click.option("--date", metavar="YYYY-MM-DD", help="The day. By default the last whole one.")
@click.option("--to", metavar="YYYY-MM-DD", help="The last day of a range, included.")
def command(dataset_file: Path, date: str | None, to: str | None) -> None:
    """Run a data set's DAG, with no server needed.

    Finished work is reused, so the same command resumes an interrupted range. It exits with 1
    if a day is no_data, invalid or failed.
    """
    from avf.errors import AvfError
    from avf.spark.java import require_java
    from avf_pipeline.cli.credentials import use_credentials
    from avf_pipeline.cli.local.once import run_dag
    from avf_pipeline.settings import load_dataset
    from avf_pipeline.stages.resolve import resolve
    from avf_pipeline.store.run import Run

    dataset = load_dataset(dataset_file)
    use_credentials(dataset)
    days = resolve(dataset, dt.datetime.now(dt.UTC), date=date, to=to)
    if dataset.spark.named and not dataset.spark.on_emr:
        require_java()
    span = f"{days[0]} to {days[-1]}" if len(days) > 1 else days[0]
    click.echo(f"Running {dataset.name} for {span}", err=True)
    interrupt_on_signals()
    with (
        closing(_Display()) as display,
        run_dag(dataset_file, dataset, days, display.show) as ended,
    ):
        display.close()
        try:
            _print_result(Run.read(ended.run_uri))
        except AvfError:
            if ended.cause is None:
                raise
    if ended.cause is not None:
        raise AvfError(f"{ended.cause}\nAirflow's log: {ended.log}")


def _print_result(run: Run) -> None:
    from avf_pipeline.report.terminal import render_text
    from avf_pipeline.store import read_outcome

    if len(run.days) == 1:
        for edition in run.published.values():
            click.echo(render_text(read_outcome(edition.summary)))
    elif run.published:
        for day, edition in run.published.items():
            if edition.status not in ("ok", "learning", "closed"):
                click.echo(f"{day}  {edition.status:9}{edition.headline}")
        counts = Counter(edition.status for edition in run.published.values())
        click.echo(", ".join(f"{count} {status}" for status, count in counts.most_common()))
        click.echo(f"Reports: {run.store.index}")


class _Display:
    """A bar on a terminal. Elsewhere a line for each step, and now and then within a long one."""

    def __init__(self) -> None:
        from tqdm import tqdm

        layout = "{elapsed} {bar:20} {desc}"
        self.bar = tqdm(
            desc="Starting Airflow", total=1, leave=False, disable=None, bar_format=layout
        )
        self.shown: Progress | None = None
        self.shown_at = 0.0

    def close(self) -> None:
        self.bar.close()

    def show(self, progress: Progress) -> None:
        if sys.stderr.isatty():
            self.bar.total, self.bar.n = progress.total or 1, progress.done
            self.bar.set_description_str(str(progress))
            return
        same_step = self.shown and self.shown.title == progress.title
        due = progress != self.shown and time.monotonic() - self.shown_at > QUIET_SECONDS
        if due or not same_step:
            self.shown, self.shown_at = progress, time.monotonic()
            click.echo(str(progress), err=True)
