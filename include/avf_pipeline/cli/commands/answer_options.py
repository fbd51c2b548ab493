"""What the commands that store answers have in common."""

from __future__ import annotations

import datetime as dt
import getpass
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from avf_pipeline.settings import Dataset
    from avf_pipeline.store.answers import Answer


class Day(click.DateTime):
    def __init__(self) -> None:
        super().__init__(["%Y-%m-%d"])

    def get_metavar(self, *_: Any, **__: Any) -> str:
        return "YYYY-MM-DD"

    def convert(self, value: Any, param: Any, ctx: Any) -> dt.date:  # type: ignore[override]
        return super().convert(value, param, ctx).date()


def _short_enough(_context: click.Context, _option: click.Parameter, reason: str) -> str:
    from avf_pipeline.store.answers import MAX_REASON

    if len(reason) > MAX_REASON:
        raise click.BadParameter(f"give at most {MAX_REASON} characters")
    return reason


dataset_argument = click.argument("named", metavar="DATASET")
date_option = click.option("--date", type=Day(), help="The report's day. By default the latest.")
reason_option = click.option("--reason", default="", callback=_short_enough, help="Why.")
by_option = click.option("--by", default=getpass.getuser, help="Who. By default your login name.")


def open_dataset(named: str) -> Dataset:
    """From a data set's file, or its name in the current project."""
    from avf.errors import SettingError, did_you_mean
    from avf_pipeline.cli.credentials import use_credentials
    from avf_pipeline.settings import load_dataset, load_datasets

    if Path(named).suffix in (".yaml", ".yml") or "/" in named:
        dataset = load_dataset(named)
    else:
        datasets, broken = load_datasets()
        by_name = {dataset.name: dataset for dataset in datasets}
        if named not in by_name:
            hint = did_you_mean(named, list(by_name))
            unknown = SettingError(f"this project has no data set named {named!r}{hint}")
            raise next((error for path, error in broken.items() if path.stem == named), unknown)
        dataset = by_name[named]
    use_credentials(dataset)
    return dataset


def store_answers(dataset: Dataset, answers: Sequence[Answer], by: str, effect: str) -> None:
    """Store them, and say what that does and how to undo it."""
    from avf_pipeline.store import Store
    from avf_pipeline.store.answers import give

    ids = {answer.id for answer in answers}
    log = give(Store(dataset.store), dataset.name, answers, by)
    revisions = {answer.given.revision for answer in log.live() if answer.id in ids}
    which = min(ids) if len(ids) == 1 else f"--change {max(revisions)}"
    click.echo(effect)
    click.echo(f"To undo: avf feedback undo {_as_typed()} {which}")


def _as_typed() -> str:
    return shlex.quote(click.get_current_context().params["named"])
