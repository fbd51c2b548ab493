"""`avf doctor`"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from avf_pipeline.cli.doctor import Finding


@click.command()
@click.argument("files", metavar="[DATASET.yaml]...", nargs=-1, type=click.Path(dir_okay=False))
def command(files: tuple[str, ...]) -> None:
    """Check Java, the store, AWS credentials, the bundle and the EMR target.

    With no file, checks every data set of the project. Starts no job.
    """
    from avf_pipeline import settings
    from avf_pipeline.cli import doctor

    named = [settings.load_dataset(file) for file in files]
    datasets, broken = (named, {}) if files else settings.load_datasets()
    passed = [_show(dataset.name, doctor.examine(dataset)) for dataset in datasets]
    for path, error in broken.items():
        passed.append(_show(str(path), [doctor.Finding("settings", False, str(error))]))
    if not passed:
        findings = [doctor.check_java(), doctor.check_store(settings.default_store())]
        passed.append(_show("No data set files here", findings))
    if not all(passed):
        raise SystemExit(1)


def _show(title: str, findings: "Iterable[Finding]") -> bool:
    click.secho(title, bold=True)
    passed = True
    for finding in findings:
        mark = click.style("ok  ", fg="green") if finding.passed else click.style("FAIL", fg="red")
        click.echo(f"  {mark}  {finding.subject:<15} {finding.text}")
        passed &= finding.passed
    return passed
