"""Answers for the rows that have certain ids, such as last month's chargebacks."""

import datetime as dt
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from avf import storage
from avf.counting.roles import user_columns
from avf.errors import DataError, SettingError, did_you_mean
from avf.table.engine import Threads
from avf_pipeline.answering.published import PublishedReport
from avf_pipeline.answering.rows import KeptRows, ids_of, ingest_record
from avf_pipeline.settings import Recipe
from avf_pipeline.settings.read import ReadSettings
from avf_pipeline.sources.files.convert import SourceFile, convert
from avf_pipeline.store import WHOLE, Store
from avf_pipeline.store.answers import Answer, Kind

MAX_ROWS = 20_000
"""The most rows that one import may mark."""


@dataclass
class Matches:
    answers: list[Answer] = field(default_factory=list)
    found: set[str] = field(default_factory=set)
    """The ids that some row has."""
    searched: list[dt.date] = field(default_factory=list)
    masked: bool = False
    """The ids are sensitive."""


def read_ids(uri: str, columns: Sequence[str], settings: ReadSettings) -> list[str]:
    """The distinct ids of a table that has those columns, or that holds nothing but ids."""
    files = [SourceFile(uri, storage.shown(uri))]
    with tempfile.TemporaryDirectory(prefix="avf-") as folder:
        converted = convert(files, f"{folder}/a", settings, Threads())
        names = user_columns(converted.arrow_schema)
        by_folded = {name.casefold(): name for name in names}
        chosen = [by_folded[c.casefold()] for c in columns if c.casefold() in by_folded]
        if len(chosen) < len(columns):
            bare = settings.model_copy(update={"header": False})
            converted = convert(files, f"{folder}/b", bare, Threads())
            chosen = user_columns(converted.arrow_schema)
        if len(chosen) not in (0, len(columns)):
            wanted = " and ".join(map(repr, columns))
            raise DataError(f"{files[0].name}: expected a header with {wanted}, or one id a line")
        if converted.rejected:
            first = converted.rejected_rows[0]
            raise DataError(f"{first.file}: line {first.line}: {first.cause}")
        chunks = converted.rows().chunks
        ids = [id for chunk in chunks for id in ids_of(chunk, chosen).drop_null().to_pylist()]
    if not ids:
        raise DataError(f"{files[0].name}: it holds no ids")
    return list(dict.fromkeys(ids))


def find_by_id(
    recipe: Recipe,
    columns: Sequence[str],
    ids: Sequence[str],
    kind: Kind,
    reason: str = "",
    first: dt.date | None = None,
    last: dt.date | None = None,
) -> Matches:
    """Searches each day that the store holds, also those that have only served as history."""
    matches, wanted, known = Matches(), pa.array(ids, pa.string()), set()
    for date, rows, published in _kept_days(recipe, first, last):
        known.update(rows.columns)
        matches.searched.append(date)
        matches.masked |= any(name in rows.options.sensitive for name in columns)
        report = None
        for number, cells in rows.with_ids(columns, wanted, matches.found):
            if len(matches.answers) == MAX_ROWS:
                raise DataError(f"Those ids match more than {MAX_ROWS:,} rows; nothing was stored")
            if published:
                report = report or PublishedReport.read(recipe, date, published)
                matches.answers.append(report.row_answer(number, cells, kind, reason))
            else:
                matches.answers.append(Answer.of_row(kind, date, number, cells, reason))
    if not matches.searched:
        raise SettingError(f"The store holds no such day of {recipe.name}; `avf run` takes days in")
    for name in columns:
        if name not in known:
            raise SettingError(f"{recipe.name} has no column {name!r}{did_you_mean(name, known)}")
    return matches


def _kept_days(
    recipe: Recipe, first: dt.date | None, last: dt.date | None
) -> Iterator[tuple[dt.date, KeptRows, str | None]]:
    """Each day's rows, with the name of the edition that ranked them, if one did."""
    for day, manifest in Store(recipe.store).manifests(recipe.name).items():
        if day == WHOLE:
            continue
        date = dt.date.fromisoformat(day)
        edition = manifest.published if manifest.published and manifest.published.good else None
        holder = edition or manifest.head
        ingested = holder and ingest_record(manifest, holder.records)
        if ingested and (first or date) <= date <= (last or date):
            name = edition.folder.rpartition("/")[2] if edition else None
            yield date, KeptRows(ingested, recipe.options), name
