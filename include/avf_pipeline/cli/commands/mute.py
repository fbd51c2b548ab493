"""`avf mute`: an alarm or a pattern asks for no review, for a while."""

import datetime as dt

import click

from avf_pipeline.cli.commands import answer_options as shared


@click.command()
@shared.dataset_argument
@click.argument("target", metavar="ID")
@click.option("--until", type=shared.Day(), required=True, help="The last day of data it covers.")
@shared.date_option
@shared.reason_option
@shared.by_option
def command(
    named: str, target: str, until: dt.date, date: dt.date | None, reason: str, by: str
) -> None:
    """Mute an alarm or a pattern until a date.

    DATASET is a data set's name or file, and ID an alarm's or a pattern's, from its report.
    """
    from avf_pipeline.answering.published import PublishedReport

    dataset = shared.open_dataset(named)
    answer = PublishedReport.read(dataset, date).mute(target, until, reason)
    effect = f"Muted from {answer.date} to {until}. Published days change only if run again."
    shared.store_answers(dataset, [answer], by, effect)
