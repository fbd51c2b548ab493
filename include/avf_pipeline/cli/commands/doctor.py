"""`avf doctor`"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from avf_pipeline.cli.signals import interrupt_on_signals

if TYPE_CHECKING:
    from avf_pipeline.cli.doctor import Finding

COLOURS = {"ok": "green", "note": "yellow", "FAIL": "red"}


@click.command()
@click.argument("files", metavar="[DATASET.yaml]...", nargs=-1, type=click.Path(dir_okay=False))
@click.option("--job", is_flag=True, help="Also run one tiny job on the target. AWS bills it.")
def command(files: tuple[str, ...], job: bool) -> None:
    """Check Java, the store, AWS credentials, the bundle and the EMR target.

    With no file, checks every data set of the project. With --job, a real job then proves the
    roles, the network, Python and the bundle.
    """
    from avf_pipeline import settings
    from avf_pipeline.cli import doctor

    named = [settings.load_dataset(file) for file in files]
    datasets, broken = (named, {}) if files else settings.load_datasets()
    passed = []
    for dataset in datasets:
        click.secho(dataset.name, bold=True)
        passed.append(_show(doctor.examine(dataset)))
        if job and passed[-1]:
            interrupt_on_signals()  # So that the job is cancelled.
            passed.append(_show([doctor.check_job(dataset, _show_progress)]))
    for path, error in broken.items():
        click.secho(str(path), bold=True)
        passed.append(_show([doctor.Finding("settings", "FAIL", str(error))]))
    if not passed:
        click.secho("No data set files here", bold=True)
        store = settings.default_store()
        passed.append(_show([doctor.check_java(needed=False), doctor.check_store(store)]))
    if not all(passed):
        raise SystemExit(1)


def _show(findings: "Iterable[Finding]") -> bool:
    passed = True
    for finding in findings:
        mark = click.style(f"{finding.result:<4}", fg=COLOURS[finding.result])
        click.echo(f"  {mark}  {finding.subject:<15} {finding.text}")
        passed &= finding.passed
    return passed


def _show_progress(text: str) -> None:
    click.echo(f"        {'job':<15} {text}", err=True)
