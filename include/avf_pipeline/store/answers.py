"""An analyst's answers for a data set, and which of them each day uses.

The answers are one log. Each change has a revision number and nothing is overwritten, so a run
fixes its answers by noting one number. Every answer is about one day, and dates alone decide
which other days use it.
"""

import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Literal, Self

from pydantic import BaseModel, Field, ValidationError

from avf import storage
from avf.errors import SettingError, did_you_mean
from avf_pipeline.settings import Recipe
from avf_pipeline.settings.mutes import Mute
from avf_pipeline.store import Store
from avf_pipeline.store.manifest import fingerprint

if TYPE_CHECKING:
    import pyarrow as pa

FORMAT_VERSION = 1
MAX_BYTES = 50_000_000
MAX_REASON = 500
KEEP_UNDONE_CELLS = dt.timedelta(days=30)
"""A run that began before a row's answer was undone still needs the row."""

Kind = Literal["accept", "mute", "incident", "fine", "bad"]
ROW_KINDS: tuple[Kind, ...] = ("fine", "bad")


class Change(BaseModel):
    by: str
    at: dt.datetime
    revision: int


class Answer(BaseModel):
    kind: Kind
    date: dt.date
    """The day whose report it answers."""
    target: str = ""
    """The id of an alarm or pattern, or a row's key."""
    until: dt.date | None = None
    """The last day of a mute."""
    reason: str = Field(default="", max_length=MAX_REASON)
    cells: dict[str, str] = {}
    """A row's values, without the missing and the sensitive ones."""
    row: int | None = None
    rank: int | None = None
    ranked: int = 0
    """A row's number and rank, and how many rows were ranked, in the report that was answered."""

    @classmethod
    def of_row(
        cls, kind: Kind, date: dt.date, row: int, cells: dict[str, str], reason: str = ""
    ) -> Self:
        return cls(kind=kind, date=date, target=row_key(cells), cells=cells, row=row, reason=reason)

    @property
    def id(self) -> str:
        """The same wherever and whenever this answer is given."""
        return _id(self.kind, self.date, self.target, self.until)

    @property
    def question(self) -> tuple[str, dt.date, str]:
        """A new answer replaces an earlier one to the same question."""
        return "row" if self.kind in ROW_KINDS else self.kind, self.date, self.target

    def is_used_on(self, day: dt.date) -> bool:
        """Mutes and accepted alarms count from their own day, and the rest from the next."""
        if self.kind in ("mute", "accept"):
            return self.date <= day <= (self.until or day)
        return self.date < day


class StoredAnswer(Answer):
    given: Change
    undone: Change | None = None


@dataclass(frozen=True)
class DayAnswers:
    """The answers that one day uses, in an order that does not depend on when they were given."""

    answers: tuple[Answer, ...] = ()

    @property
    def mutes(self) -> tuple[Mute, ...]:
        return tuple(
            Mute(pattern=mute.target, reason=mute.reason or "No reason given", expires=mute.until)
            for mute in self.answers
            if mute.until
        )

    @property
    def accepted(self) -> list[tuple[str, dt.date]]:
        """Each accepted alarm's id and the day it was accepted on, oldest first."""
        return [(answer.target, answer.date) for answer in self.answers if answer.kind == "accept"]

    @property
    def rows(self) -> list[Answer]:
        return [answer for answer in self.answers if answer.kind in ROW_KINDS]

    def table(self, schema: "pa.Schema") -> tuple["pa.Table", list[bool]]:
        """The answered rows in the columns and types of `schema`, and whether each is bad."""
        from avf_pipeline.store.answers_table import typed_table

        rows = self.rows
        return typed_table([row.cells for row in rows], schema), [r.kind == "bad" for r in rows]

    @cached_property
    def ids(self) -> dict[str, list[str]]:
        by_kind: dict[str, list[str]] = defaultdict(list)
        for answer in self.answers:
            by_kind[answer.kind].append(answer.id)
        return dict(by_kind)

    @cached_property
    def cache_key(self) -> str:
        return fingerprint(self.ids, self.mutes, [f"{row.rank}/{row.ranked}" for row in self.rows])


class AnswerLog(BaseModel):
    format_version: int = FORMAT_VERSION
    revision: int = 0
    answers: list[StoredAnswer] = []

    @classmethod
    def read(cls, store: Store, name: str) -> Self:
        uri = _uri(store, name)
        return cls._parse(storage.read_bytes(uri), uri)

    def live(self, revision: int | None = None) -> list[StoredAnswer]:
        """Those given and not undone, now or as of an earlier revision."""
        last = self.revision if revision is None else revision
        found = (
            answer
            for answer in self.answers
            if answer.given.revision <= last
            and not (answer.undone and answer.undone.revision <= last)
        )
        return sorted(found, key=lambda answer: (answer.date, answer.kind, answer.target))

    def with_incidents(self, recipe: Recipe) -> Recipe:
        """The recipe, with the days marked as incidents among those that no baseline uses."""
        days = {answer.date for answer in self.live() if answer.kind == "incident"}
        incidents = recipe.baseline.incidents | days
        baseline = recipe.baseline.model_copy(update={"incidents": incidents})
        return recipe.model_copy(update={"baseline": baseline})

    def for_day(self, day: dt.date, recipe: Recipe, revision: int | None = None) -> DayAnswers:
        oldest = day - dt.timedelta(recipe.baseline.days if recipe.has_history else 0)
        return DayAnswers(
            tuple(
                answer
                for answer in self.live(revision)
                if answer.is_used_on(day) and (answer.kind != "incident" or answer.date >= oldest)
            )
        )

    @classmethod
    def _parse(cls, content: bytes | None, uri: str) -> Self:
        try:
            log = cls() if content is None else cls.model_validate_json(content)
        except ValidationError:
            raise SettingError(
                f"{uri}: damaged, or written by a newer avf-pipeline; restore it from a backup"
            ) from None
        if log.format_version != FORMAT_VERSION:
            raise SettingError(f"{uri}: written by a newer avf-pipeline; upgrade to read it")
        return log


def give(store: Store, name: str, answers: Sequence[Answer], by: str) -> AnswerLog:
    """Store all of the answers or none. Giving one again changes nothing."""

    def add(log: AnswerLog, change: Change) -> None:
        standing = {answer.question: answer for answer in log.live()}
        for question, answer in {answer.question: answer for answer in answers}.items():
            if earlier := standing.get(question):
                if (earlier.id, earlier.reason) == (answer.id, answer.reason):
                    continue
                earlier.undone = change
            log.answers.append(StoredAnswer(**dict(answer), given=change))
            log.revision = change.revision

    return _update(store, name, by, add)


def undo(store: Store, name: str, ids: Sequence[str], by: str) -> AnswerLog:
    """Undo all of those answers or none. The log keeps who undid them."""

    def remove(log: AnswerLog, change: Change) -> None:
        live = {answer.id: answer for answer in log.live()}
        for id in ids:
            if id not in live:
                hint = did_you_mean(id, list(live))
                raise SettingError(f"{name} has no answer {id!r} to undo{hint}")
            live[id].undone = change
            log.revision = change.revision

    return _update(store, name, by, remove)


def row_key(cells: Mapping[str, str]) -> str:
    """Names a row by its values, since a rerun may give it another number."""
    return fingerprint(cells)


@lru_cache(maxsize=100_000)
def _id(kind: Kind, date: dt.date, target: str, until: dt.date | None) -> str:
    """Cached, since each day of a range asks for the id of every answer."""
    return f"{kind}-{fingerprint(date, target, until)[:10]}"


def _update(
    store: Store, name: str, by: str, edit: Callable[[AnswerLog, Change], None]
) -> AnswerLog:
    uri = _uri(store, name)

    def edited(content: bytes | None) -> bytes | None:
        log = AnswerLog._parse(content, uri)
        now = dt.datetime.now(dt.UTC).replace(microsecond=0)
        change, count = Change(by=by, at=now, revision=log.revision + 1), len(log.answers)
        edit(log, change)
        if log.revision != change.revision:
            return None
        for answer in log.answers:
            if answer.undone and now - answer.undone.at > KEEP_UNDONE_CELLS:
                answer.cells = {}
        changed = log.model_dump_json(exclude_none=True).encode()
        if len(changed) > MAX_BYTES and any(answer.cells for answer in log.answers[count:]):
            raise SettingError(
                f"{name}: the answers may take {MAX_BYTES // 10**6} MB, and these would make "
                f"{len(changed) / 1e6:,.0f} MB; nothing was stored"
            )
        return changed

    return AnswerLog._parse(storage.update(uri, edited), uri)


def _uri(store: Store, name: str) -> str:
    return store.at("answers", name, "answers.json")
