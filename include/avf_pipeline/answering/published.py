"""A published report, as something to answer."""

import datetime as dt
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import pyarrow.csv

from avf import storage
from avf.errors import SettingError, did_you_mean
from avf.options import ROW
from avf.results import Alarm, Pattern
from avf_pipeline.answering.rows import Cells, KeptRows, ingest_record, row_cells, sensitive_among
from avf_pipeline.outcome import Outcome
from avf_pipeline.settings import Recipe
from avf_pipeline.settings.dataset import NAME
from avf_pipeline.store import Store, read_outcome
from avf_pipeline.store.answers import ROW_KINDS, Answer, Kind, StoredAnswer, row_key


@dataclass(frozen=True)
class PublishedReport:
    recipe: Recipe
    date: dt.date
    edition: str
    outcome: Outcome

    @classmethod
    def read(cls, recipe: Recipe, date: dt.date | None, edition: str | None = None) -> Self:
        """By default the latest day's, and its current edition."""
        store, name = Store(recipe.store), recipe.name
        day = store.day(name, date) if date else next(reversed(store.days(name)), None)
        if day is None:
            raise SettingError(f"{name} has no report{f' for {date}' if date else ''} to answer")
        edition = edition or day.edition.folder.rpartition("/")[2]
        summary = store.at("reports", name, day.date, edition, "summary.json")
        if not (NAME.fullmatch(edition) and storage.stat(summary)):
            raise SettingError(f"That edition of {day.date} is gone; answer the current report")
        return cls(recipe, day.date, edition, read_outcome(summary))

    def accept(self, alarm: str, reason: str = "") -> Answer:
        if alarm in self._pattern_ids and alarm not in self._alarm_ids:
            raise SettingError(f"{alarm!r} is a pattern, which can be muted but not accepted")
        self._require("alarm", alarm, self._alarm_ids)
        return Answer(kind="accept", date=self.date, target=alarm, reason=reason)

    def mute(self, target: str, until: dt.date, reason: str = "") -> Answer:
        self._require("alarm or pattern", target, self._alarm_ids + self._pattern_ids)
        if until < self.date:
            raise SettingError(f"A mute from {self.date} cannot end before it, on {until}")
        return Answer(kind="mute", date=self.date, target=target, until=until, reason=reason)

    def mark(self, numbers: Sequence[int], kind: Kind, reason: str = "") -> list[Answer]:
        """Mark the rows with those `avf_row` numbers as fine or bad."""
        rows = {number: self._shown[number] for number in numbers if number in self._shown}
        if others := [number for number in numbers if number not in rows]:
            rows |= self._kept_rows().numbered(others)
        if absent := [number for number in numbers if number not in rows]:
            raise SettingError(f"{self.recipe.name} {self.date} has no row {absent[0]}")
        return [self.row_answer(number, cells, kind, reason) for number, cells in rows.items()]

    def row_answer(self, number: int, cells: Cells, kind: Kind, reason: str) -> Answer:
        answer = Answer.of_row(kind, self.date, number, cells, reason)
        return answer.model_copy(
            update={"rank": self._ranks.get(number), "ranked": len(self._ranks)}
        )

    def bears_on(self, answer: Answer) -> bool:
        """Whether it answers this day, or is an earlier mute or acceptance that covers it."""
        lasting = answer.kind in ("mute", "accept") and answer.is_used_on(self.date)
        return lasting or answer.date == self.date

    def closed_by(self, answers: Sequence[StoredAnswer]) -> list[str]:
        """Who marked the day as an incident, or muted or accepted all of its alarms. Else none."""
        answers = [a for a in answers if self.bears_on(a) and a.kind not in ROW_KINDS]
        alarms = {alarm.id for alarm in self._alarms if alarm.muted is None}
        closing = [answer for answer in answers if answer.kind == "incident"]
        if not closing and alarms <= {answer.target for answer in answers}:
            closing = [answer for answer in answers if answer.target in alarms]
        return sorted({answer.given.by for answer in closing})

    def rows_of(self, answer: Answer) -> list[int]:
        """The shown rows that a row's answer is about: several, where rows are alike."""
        return self._shown_by_key.get(answer.target, []) if answer.kind in ROW_KINDS else []

    def _require(self, noun: str, target: str, known: list[str]) -> None:
        if target not in known:
            listed = f"; it has {', '.join(map(repr, known[:10]))}" if known else ""
            hint = did_you_mean(target, known) or listed
            raise SettingError(f"{self.recipe.name} {self.date} has no {noun} {target!r}{hint}")

    def _kept_rows(self) -> KeptRows:
        manifest = Store(self.recipe.store).manifest(self.recipe.name, self.date)
        for edition in filter(None, (manifest.published, manifest.last_good)):
            if edition.folder.endswith(f"/{self.edition}") and (
                ingested := ingest_record(manifest, edition.records)
            ):
                return KeptRows(ingested, self.recipe.options)
        raise SettingError(f"The store holds no other rows of that report of {self.date}")

    @property
    def _alarms(self) -> list[Alarm]:
        return self.outcome.analysis.verdict.alarms if self.outcome.analysis else []

    @property
    def _patterns(self) -> list[Pattern]:
        return self.outcome.analysis.patterns if self.outcome.analysis else []

    @property
    def _alarm_ids(self) -> list[str]:
        return [alarm.id for alarm in self._alarms]

    @property
    def _pattern_ids(self) -> list[str]:
        return [id for pattern in self._patterns for id in (pattern.id, *pattern.mute_ids)]

    @cached_property
    def _shown(self) -> dict[int, Cells]:
        analysis = self.outcome.analysis
        if analysis is None:
            return {}
        rows = [
            *analysis.ranked,
            *(row for pattern in self._patterns for row in pattern.examples),
            *(row for alarm in self._alarms for row in alarm.examples + alarm.usual_examples),
        ]
        names = [column.name for column in analysis.columns]
        # A column may have been made sensitive since the report was published.
        hidden = sensitive_among(names, self.recipe.options)
        return {row.row: row_cells(names, row.cells, hidden) for row in rows}

    @cached_property
    def _shown_by_key(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for number, cells in self._shown.items():
            numbers[row_key(cells)].append(number)
        return numbers

    @cached_property
    def _ranks(self) -> dict[int, int]:
        """From outliers.csv, since the summary has only the first ranked rows."""
        if "outliers" not in self.outcome.files:
            return {}
        with storage.open_input(self.outcome.files["outliers"]) as file:
            table = pyarrow.csv.read_csv(
                file,
                pyarrow.csv.ReadOptions(block_size=1 << 26),
                pyarrow.csv.ParseOptions(newlines_in_values=True),
                pyarrow.csv.ConvertOptions(include_columns=[ROW, "avf_rank"]),
            )
        return dict(zip(table[ROW].to_pylist(), table["avf_rank"].to_pylist(), strict=True))
