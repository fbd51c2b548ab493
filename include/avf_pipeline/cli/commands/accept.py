"""`avf accept`: an alarm is the new normal."""

import datetime as dt

import click

from avf_pipeline.cli.commands import answer_options as shared


@click.command()
@shared.dataset_argument
@click.argument("alarm")
@shared.date_option
@shared.reason_option
@shared.by_option
def command(named: str, alarm: str, date: dt.date | None, reason: str, by: str) -> None:
    """Accept an alarm as the new normal.

    DATASET is a data set's name or file, and ALARM an id from its report.
    """
    from avf_pipeline.answering.published import PublishedReport

    dataset = shared.open_dataset(named)
    answer = PublishedReport.read(dataset, date).accept(alarm, reason)
    effect = f"Accepted from {answer.date} on. Published days change only if they are run again."
    shared.store_answers(dataset, [answer], by, effect)
