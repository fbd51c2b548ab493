"""The rows of a query, through any database driver."""

import datetime as dt
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import pyarrow as pa

from avf.errors import AvfError, SettingError, StorageError
from avf_pipeline.settings.source import Query
from avf_pipeline.sources.sql import dbapi, postgres
from avf_pipeline.sources.sql.spool import Spool
from avf_pipeline.sources.table import DayFilter, Selection

IN_SETTINGS = ("0A", "25", "28", "3D", "3F", "42")
"""The classes of SQLSTATE that blame the query, the login or the database's name."""


@dataclass(frozen=True)
class Database:
    connect: Callable[[], Any]
    """Opens a DB-API connection."""
    secrets: Sequence[str] = field(default=(), repr=False)


FindDatabase = Callable[[str], Database]
"""From the name of a connection."""


class QueryTable:
    def __init__(self, query: Query, database: Database, zone: str, masked: bool) -> None:
        self._query, self._database, self._zone, self._masked = query, database, zone, masked
        self.name = self.origin = str(query)
        # A wrong connection is found once, and not for each day of a range.
        with self._explained(connecting=True):
            self._unused = [database.connect()]

    def select(self, day: DayFilter) -> Selection:
        if day.column:
            return Selection(None, 0, lambda _: [self._every_day.batches])
        return Selection(None, 0, lambda _: [partial(self._batches, day.date)])

    @cached_property
    def _every_day(self) -> Spool:
        """A query that takes no day is run once for all of them."""
        return Spool(self._batches(dt.date.min))

    def _batches(self, day: dt.date) -> Iterator[pa.RecordBatch]:
        with self._explained(connecting=True):
            connection = self._unused.pop() if self._unused else self._database.connect()
        with self._explained(), closing(connection):
            if postgres.serves(connection):
                yield from postgres.batches(connection, self._query.sql, day, self._zone)
            else:
                yield from Spool(dbapi.batches(connection, self._query.sql, day)).batches()

    @contextmanager
    def _explained(self, connecting: bool = False) -> Iterator[None]:
        try:
            yield
        except AvfError:
            raise
        except Exception as error:  # Each driver has error classes of its own.
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            for secret in filter(None, self._database.secrets):
                cause = cause.replace(secret, "***")
            permanent = _is_in_settings(error) or "authentication failed" in cause
            if self._masked and not (permanent or connecting):
                cause = f"{type(error).__name__}, whose text is withheld as it may quote a cell"
            what = "cannot connect" if connecting else "the query failed"
            message = f"{self._query.conn_id}: {what}: {cause[:400]}"
            raise (SettingError if permanent else StorageError)(message) from None


def _is_in_settings(error: Exception) -> bool:
    if state := getattr(error, "sqlstate", None) or getattr(error, "pgcode", None):
        return str(state).startswith(IN_SETTINGS)
    if isinstance(error, dbapi.Interrupted):
        return False
    is_sqlite_error = getattr(error, "sqlite_errorname", None) in ("SQLITE_ERROR", "SQLITE_NOTADB")
    return is_sqlite_error or "ProgrammingError" in (kind.__name__ for kind in type(error).__mro__)
