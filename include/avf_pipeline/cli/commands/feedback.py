"""`avf feedback`: mark rows as fine or bad, and list or undo answers of any kind."""

from __future__ import annotations

import datetime as dt
import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from avf_pipeline.cli.commands import answer_options as shared
from avf_pipeline.cli.commands.read_options import read_options

if TYPE_CHECKING:
    from avf_pipeline.settings import Dataset
    from avf_pipeline.settings.read import ReadSettings
    from avf_pipeline.store.answers import Answer, Kind, StoredAnswer

IDS_NAMED = 5


@click.group()
def command() -> None:
    """Mark rows as fine or bad; list and undo answers.

    On later days, rows like the bad ones rise in the ranking and rows like the fine ones sink.
    DATASET is a data set's name or file.
    """


def _marking_options(function: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option("--bad", is_flag=True, help="They are real outliers."),
        click.option("--fine", is_flag=True, help="They are nothing to worry about."),
        click.option(
            "--column", "columns", multiple=True, help="The ids' column. By default `id`."
        ),
        shared.reason_option,
        shared.by_option,
    ]
    for option in reversed(options):
        function = option(function)
    return function


@command.command()
@shared.dataset_argument
@click.option("--row", "rows", type=click.IntRange(0, 2**62), multiple=True, help="An avf_row.")
@click.option("--id", "ids", multiple=True, help="A row's id.")
@click.option("--date", type=shared.Day(), help="By default the latest for --row, any for --id.")
@click.option("--edition", help="The edition whose numbers --row gives. By default the current.")
@_marking_options
def add(
    named: str,
    rows: tuple[int, ...],
    ids: tuple[str, ...],
    date: dt.date | None,
    edition: str | None,
    bad: bool,
    fine: bool,
    columns: tuple[str, ...],
    reason: str,
    by: str,
) -> None:
    """Mark rows, by number or by id. Repeat --row or --id for several."""
    from avf_pipeline.answering.published import PublishedReport

    kind = _kind(bad, fine)
    if bool(rows) == bool(ids):
        raise click.UsageError("give either --row or --id")
    dataset = shared.open_dataset(named)
    if rows:
        answers = PublishedReport.read(dataset, date, edition).mark(rows, kind, reason)
    else:
        columns = _id_columns(dataset, columns)
        if len(columns) > 1:
            raise click.UsageError(f"--column: which of {', '.join(columns)} does --id give?")
        answers = _find(dataset, columns, [id.strip() for id in ids], kind, reason, date, date)
    shared.store_answers(dataset, answers, by, f"Marked {_described(answers)}.")


@command.command("import")
@shared.dataset_argument
@click.argument("file")
@click.option("--date", "first", type=shared.Day(), help="Search only this day, or from it.")
@click.option("--to", "last", type=shared.Day(), help="The last day to search.")
@click.option("--dry-run", is_flag=True, help="Say what matches, and store nothing.")
@_marking_options
@read_options
def import_ids(
    named: str,
    file: str,
    first: dt.date | None,
    last: dt.date | None,
    read: ReadSettings,
    dry_run: bool,
    bad: bool,
    fine: bool,
    columns: tuple[str, ...],
    reason: str,
    by: str,
) -> None:
    """Mark the rows whose ids are in a file, on every day that the store holds.

    FILE has one id a line, or is a table (CSV, Excel, Parquet) with a column of that name.
    """
    from avf import storage
    from avf_pipeline.answering.by_id import read_ids

    kind, dataset = _kind(bad, fine), shared.open_dataset(named)
    columns = _id_columns(dataset, columns)
    ids = read_ids(storage.absolute(file), columns, read)
    answers = _find(dataset, columns, ids, kind, reason, first, last or first)
    if dry_run:
        click.echo(f"This would mark {_described(answers)}.")
    else:
        shared.store_answers(dataset, answers, by, f"Marked {_described(answers)}.")


@command.command("list")
@shared.dataset_argument
@click.option("--date", type=shared.Day(), help="Only the answers about this day.")
@click.option("--all", "with_undone", is_flag=True, help="Also those undone or replaced.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def list_answers(named: str, date: dt.date | None, with_undone: bool, as_json: bool) -> None:
    """List the answers, and the precision of the reports that they were given on."""
    from avf_pipeline.analysis.evaluation import precision_of
    from avf_pipeline.store import Store
    from avf_pipeline.store.answers import AnswerLog

    dataset = shared.open_dataset(named)
    log = AnswerLog.read(Store(dataset.store), dataset.name)
    answers = [a for a in (log.answers if with_undone else log.live()) if date in (None, a.date)]
    precision = precision_of([answer for answer in answers if not answer.undone])
    if as_json:
        listed = [_as_json(answer, dataset) for answer in answers]
        figures = precision and precision.model_dump()
        click.echo(json.dumps({"answers": listed, "precision": figures}, indent=1))
        return
    for answer in answers:
        click.echo(_as_line(answer, dataset))
    if precision:
        click.echo(precision.text)
    if not answers:
        click.echo(f"{dataset.name} has no answers{f' about {date}' if date else ''}.")


@command.command()
@shared.dataset_argument
@click.argument("ids", nargs=-1, metavar="[ANSWER]...")
@click.option("--change", type=int, help="Undo all that one command stored, such as an import.")
@shared.by_option
def undo(named: str, ids: tuple[str, ...], change: int | None, by: str) -> None:
    """Undo answers of any kind, by the ids that `list` shows."""
    from avf.errors import SettingError
    from avf.table.values import counted
    from avf_pipeline.store import Store, answers

    if bool(ids) == (change is not None):
        raise click.UsageError("give either the answers' ids or --change")
    dataset = shared.open_dataset(named)
    store = Store(dataset.store)
    if change is not None:
        live = answers.AnswerLog.read(store, dataset.name).live()
        ids = tuple(answer.id for answer in live if answer.given.revision == change)
        if not ids:
            raise SettingError(f"no answer of change {change} is left to undo")
    answers.undo(store, dataset.name, ids, by)
    click.echo(f"Undid {counted(len(set(ids)), 'answer')}.")


def _kind(bad: bool, fine: bool) -> Kind:
    if bad == fine:
        raise click.UsageError("give either --bad or --fine")
    return "bad" if bad else "fine"


def _id_columns(dataset: Dataset, columns: tuple[str, ...]) -> tuple[str, ...]:
    if not (columns or dataset.options.id):
        raise click.UsageError(f"{dataset.name} has no `id` setting, so give --column")
    return columns or dataset.options.id


def _find(
    dataset: Dataset,
    columns: Sequence[str],
    ids: Sequence[str],
    kind: Kind,
    reason: str,
    first: dt.date | None,
    last: dt.date | None,
) -> list[Answer]:
    """Says which ids no row has. It is an error if that is all of them."""
    from avf.errors import DataError
    from avf_pipeline.answering.by_id import find_by_id
    from avf_pipeline.answering.rows import ID_SEPARATOR
    from avf_pipeline.report.wording import plain

    matches = find_by_id(dataset, columns, ids, kind, reason, first, last)
    if absent := [id for id in ids if id not in matches.found]:
        days = f"from {matches.searched[0]} to {matches.searched[-1]}"
        text = f"No row {days} has {len(absent):,} of the {len(ids):,} ids"
        if not matches.masked:
            shown = (plain(id.replace(ID_SEPARATOR, " "), 40) for id in absent[:IDS_NAMED])
            text += f": {', '.join(shown)}{', …' if absent[IDS_NAMED:] else ''}"
        if not matches.answers:
            raise DataError(text)
        click.echo(text, err=True)
    return matches.answers


def _described(answers: Sequence[Answer]) -> str:
    from avf.table.values import counted

    first, last = (extreme(answer.date for answer in answers) for extreme in (min, max))
    days = f"of {first}" if first == last else f"from {first} to {last}"
    return f"{counted(len(answers))} {days} as {answers[0].kind}, for later days to learn from"


def _cells(answer: Answer, dataset: Dataset) -> dict[str, str]:
    """Without those of columns that were made sensitive after it was given."""
    from avf_pipeline.answering.rows import sensitive_among

    hidden = sensitive_among(list(answer.cells), dataset.options)
    return {name: cell for name, cell in answer.cells.items() if name not in hidden}


def _as_json(answer: StoredAnswer, dataset: Dataset) -> dict[str, Any]:
    return {"id": answer.id} | answer.model_dump(mode="json") | {"cells": _cells(answer, dataset)}


def _as_line(answer: StoredAnswer, dataset: Dataset) -> str:
    from avf_pipeline.report.wording import plain

    about = f"{answer.target} until {answer.until}" if answer.until else answer.target
    if answer.row is not None:
        cells = _cells(answer, dataset)
        ids = [f"{name} {cells[name]}" for name in dataset.options.id if name in cells]
        about = ", ".join([f"row {answer.row}", *ids, *[f"rank {answer.rank}"] * bool(answer.rank)])
    parts = [str(answer.date), about, answer.reason and f"({answer.reason})"]
    for verb, change in (("by", answer.given), ("undone by", answer.undone)):
        if change:
            parts.append(f"{verb} {change.by} at {change.at:%Y-%m-%d %H:%M} UTC")
    return "  ".join([f"{answer.id:19}", *(plain(part, 500) for part in parts if part)])
