"""`avf incident`: a day is no example of what is usual."""

import datetime as dt

import click

from avf_pipeline.cli.commands import answer_options as shared


@click.command()
@shared.dataset_argument
@click.option("--date", type=shared.Day(), required=True, help="The day.")
@shared.reason_option
@shared.by_option
def command(named: str, date: dt.date, reason: str, by: str) -> None:
    """Mark a day as an incident, which keeps it out of later baselines.

    DATASET is a data set's name or file.
    """
    from avf_pipeline.stages.resolve import refuse_future
    from avf_pipeline.store.answers import Answer

    dataset = shared.open_dataset(named)
    refuse_future(dataset, date)
    effect = f"Days that are run from now on leave {date} out of their baselines."
    shared.store_answers(dataset, [Answer(kind="incident", date=date, reason=reason)], by, effect)
