"""`avf up`: Airflow and its UI, on this machine only."""

import time
from contextlib import suppress

import click

from avf_pipeline.cli.signals import interrupt_on_signals


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8080, show_default=True)
def command(port: int) -> None:
    """Start Airflow with its UI on loopback, until Ctrl-C."""
    from avf_pipeline.cli.local.stack import USER, running
    from avf_pipeline.settings import project_folder

    interrupt_on_signals()
    project = project_folder()
    click.echo(f"Starting Airflow for {project}")
    with suppress(KeyboardInterrupt), running(project, port) as stack:
        click.echo(
            f"Airflow is up at {stack.url}\n"
            f"  user      {USER}\n"
            f"  password  {stack.password}\n"
            f"  logs      {stack.home}\n"
            "Trigger a DAG, then open its run's Report tab. Ctrl-C stops it all."
        )
        while True:
            stack.check()
            time.sleep(1)
