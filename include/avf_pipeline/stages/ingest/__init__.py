"""Keep the rows of the run's days and of their baselines, and write them as typed Parquet."""

import datetime as dt
import functools
import time

from avf import storage
from avf.table.engine import Engine
from avf_pipeline.settings import Recipe
from avf_pipeline.settings.source import Query
from avf_pipeline.sources.files.find import find_files
from avf_pipeline.sources.opening import open_query, open_table
from avf_pipeline.sources.sql import FindDatabase
from avf_pipeline.sources.table import Table
from avf_pipeline.stages.ingest import kept
from avf_pipeline.stages.ingest.dated_files import DatedFiles, TooLarge
from avf_pipeline.stages.ingest.raw import address, keep_raw
from avf_pipeline.stages.ingest.tables import day_filter, keep_selection
from avf_pipeline.stages.ingest.typed import convert_raw, no_data
from avf_pipeline.store import WHOLE, Day
from avf_pipeline.store.manifest import Record
from avf_pipeline.store.run import Faults, Run


def ingest(
    run: Run,
    engine: Engine,
    source: Recipe | None = None,
    limit: float | None = None,
    find_database: FindDatabase | None = None,
) -> None:
    """Do the days that the run lacks. A day of more than `limit` bytes is left to Spark.

    `source` has the address with its secrets, if any: the run's own recipe never holds them.
    """
    work = _Ingest(run, source or run.recipe, engine, limit, find_database)
    work.do(run.days)
    # A day with no data needs its window too, which tells whether any was to be expected.
    going_on = [day for day in run.days if day not in work.faults and not work.is_invalid(day)]
    work.do([day for day in run.history(going_on) if day not in run.days])
    run.end_stage(
        "ingest", work.faults, ingested=work.records, deferred=work.deferred, seen=work.seen
    )


class _Ingest:
    def __init__(
        self,
        run: Run,
        recipe: Recipe,
        engine: Engine,
        limit: float | None,
        find_database: FindDatabase | None,
    ) -> None:
        self.run, self.recipe, self.engine = run, recipe, engine
        self.limit = float("inf") if limit is None else limit
        self.find_database = find_database
        self.seen = time.time_ns()
        self.records = dict(run.ingested)
        self.deferred: list[dt.date] = []
        self.faults: Faults = {}
        # All of a run's days see one snapshot of a table.
        self._table = functools.lru_cache(1)(self._open)

    def is_invalid(self, day: dt.date) -> bool:
        return day not in self.deferred and self.records[day].status == "invalid"

    def do(self, days: list[dt.date]) -> None:
        days = [day for day in days if day not in self.records]
        if self.recipe.location and self.recipe.layout == "daily":
            for day in self.run.tracked("Ingesting", days):
                with self.run.catching_faults(self.faults, day):
                    self._from_one_source([day])
        elif days:
            self.run.report_progress("Ingesting")
            with self.run.catching_faults(self.faults, *days):
                self._from_one_source(days)

    def _from_one_source(self, days: list[dt.date]) -> None:
        if not (days := [day for day in days if self._is_marked(day)]):
            return
        pattern = address(self.recipe.location, days[0])
        if table := self._table(pattern):
            for day in self.run.tracked("Ingesting", days) if days[1:] else days:
                with self.run.catching_faults(self.faults, day):
                    self._from_table(table, day)
        elif not (files := find_files(pattern)):
            for day in days:
                self._fall_back(day, no_data(f"No files at {storage.shown(pattern)}"))
        elif self.recipe.layout == "table":
            self._from_dated_files(pattern, files, days)
        elif sum(file.size for file in files) > self.limit:
            self.deferred += days
        elif self.recipe.layout == "daily":
            self._from_daily_files(pattern, files, days[0])
        else:
            raw = keep_raw(self.run, WHOLE, pattern, files, self.engine)
            self._move_head(WHOLE, whole := convert_raw(self.run, WHOLE, raw, self.engine), raw)
            for day in days:
                self._adopt_or_fall_back(day, whole)

    def _open(self, pattern: str) -> Table | None:
        source = self.recipe.source
        if isinstance(source, Query):
            return open_query(source, self.recipe, self.find_database)
        return open_table(pattern or source)

    def _from_daily_files(self, pattern: str, files: list[storage.FileInfo], day: dt.date) -> None:
        raw = keep_raw(self.run, day, pattern, files, self.engine)
        earlier, notice = kept.copies_of_lost_files(self.run, day, raw)
        self._adopt(day, convert_raw(self.run, day, raw, self.engine), raw, *earlier)
        self._add_notice(day, notice)

    def _from_dated_files(
        self, pattern: str, files: list[storage.FileInfo], days: list[dt.date]
    ) -> None:
        try:
            found = DatedFiles(self.run, pattern, files, self.engine, self.limit).days(days)
        except TooLarge:
            self.deferred += days
            return
        for day in days:
            self._adopt_or_fall_back(day, *found[day])

    def _from_table(self, table: Table, day: dt.date) -> None:
        if self._is_settled(day) and (raws := kept.raw_copies(self.run, day)):
            self._adopt(day, convert_raw(self.run, day, raws[0], self.engine), *raws)
            return
        wanted = day_filter(self.recipe, day)
        selection = table.select(wanted)
        if selection.size > self.limit:
            self.deferred.append(day)
            return
        raw, *version = keep_selection(self.run, table, selection, wanted, self.engine)
        if raw.done:
            self._adopt(day, convert_raw(self.run, day, raw, self.engine), raw, *version)
        else:
            self._fall_back(day, raw)

    def _is_settled(self, day: dt.date) -> bool:
        days = self.recipe.source.recheck_days if isinstance(self.recipe.source, Query) else None
        return days is not None and (self.run.days[0] - day).days > days

    def _is_marked(self, day: dt.date) -> bool:
        """Without its completion marker, a day is settled here."""
        marker = self.recipe.marker and address(self.recipe.marker, day)
        if not marker or storage.stat(marker):
            return True
        cause = f"The completion marker {storage.shown(marker)} has not arrived"
        self._fall_back(day, no_data(cause))
        return False

    def _adopt_or_fall_back(self, day: dt.date, rows: Record, *made_from: Record) -> None:
        if rows.done or (rows.status == "invalid" and day in self.run.days):
            self._adopt(day, rows, *made_from)
        else:
            self._fall_back(day, rows)

    def _fall_back(self, day: dt.date, absent: Record) -> None:
        """Sources drop their old days. Such a day goes on with the copy that was kept."""
        if raws := kept.raw_copies(self.run, day):
            self._adopt(day, convert_raw(self.run, day, raws[0], self.engine), *raws)
        elif rows := kept.typed_copy(self.run, day):
            self._adopt(day, rows)
            self.records[day] = kept.masked_anew(self.run, day, rows, self.engine)
        else:
            self._adopt(day, absent)
            return
        self._add_notice(day, f"{absent.cause}. The copy kept from an earlier run was used.")

    def _add_notice(self, day: dt.date, notice: str | None) -> None:
        if notice and day in self.run.days and self.records[day].done:
            self.records[day] = kept.with_notice(self.run, day, self.records[day], notice)

    def _adopt(self, day: dt.date, record: Record, *made_from: Record) -> None:
        self._move_head(day, record, *made_from)
        self.records[day] = record

    def _move_head(self, day: Day, *records: Record) -> None:
        self.run.store.move_head(self.run.name, day, self.seen, *records)
