"""Keep the raw files of the run's days and of their baselines, and write them as typed Parquet."""

import datetime as dt
import time

from avf import storage
from avf.table.engine import Engine
from avf_pipeline.settings import Recipe
from avf_pipeline.sources.files.find import find_files
from avf_pipeline.stages.ingest import kept
from avf_pipeline.stages.ingest.raw import address, keep_raw
from avf_pipeline.stages.ingest.split import split_by_day
from avf_pipeline.stages.ingest.typed import convert_raw
from avf_pipeline.store import WHOLE, Day
from avf_pipeline.store.manifest import Record, fingerprint
from avf_pipeline.store.run import Faults, Run


def ingest(
    run: Run, engine: Engine, source: Recipe | None = None, limit: float | None = None
) -> None:
    """Do the days that the run lacks. A partition of more than `limit` bytes is left to Spark.

    `source` has the address with its secrets, if any: the run's own recipe never holds them.
    """
    work = _Ingest(run, source or run.recipe, engine, limit)
    work.do(run.days)
    # A day with no data needs its window too, which tells whether any was to be expected.
    going_on = [day for day in run.days if day not in work.faults and not work.is_invalid(day)]
    work.do([day for day in run.history(going_on) if day not in run.days])
    run.end_stage(
        "ingest", work.faults, ingested=work.records, deferred=work.deferred, seen=work.seen
    )


class _Ingest:
    def __init__(self, run: Run, source: Recipe, engine: Engine, limit: float | None) -> None:
        self.run, self.source, self.engine, self.limit = run, source, engine, limit
        self.seen = time.time_ns()
        self.records = dict(run.ingested)
        self.deferred: list[dt.date] = []
        self.faults: Faults = {}

    def is_invalid(self, day: dt.date) -> bool:
        return day not in self.deferred and self.records[day].status == "invalid"

    def do(self, days: list[dt.date]) -> None:
        days = [day for day in days if day not in self.records]
        if self.source.layout == "daily":
            for day in self.run.tracked("Ingesting", days):
                with self.run.catching_faults(self.faults, day):
                    self._daily(day)
        elif days:
            self.run.report_progress("Ingesting")
            with self.run.catching_faults(self.faults, *days):
                self._from_one_source(days)

    def _daily(self, day: dt.date) -> None:
        pattern = address(self.source.source, day)
        unmarked = self._unmarked(day)
        files = [] if unmarked else find_files(pattern)
        if self._too_large(files):
            self.deferred.append(day)
        elif raw := self._raw(day, pattern, files):
            earlier, notice = kept.copies_of_lost_files(self.run, day, raw)
            self._adopt(day, convert_raw(self.run, day, raw, self.engine), raw, *earlier)
            self._add_notice(day, notice)
        else:
            self._fall_back(day, unmarked or _no_data(f"No files at {storage.shown(pattern)}"))

    def _from_one_source(self, days: list[dt.date]) -> None:
        for day in days:
            if unmarked := self._unmarked(day):
                self._fall_back(day, unmarked)
        days = [day for day in days if day not in self.records]
        if not days:
            return
        pattern = address(self.source.source, days[0])
        files = find_files(pattern)
        if self._too_large(files):
            self.deferred += days
            return
        whole = _no_data(f"No files at {storage.shown(pattern)}")
        if raw := self._raw(WHOLE, pattern, files):
            whole = convert_raw(self.run, WHOLE, raw, self.engine)
            self._move_head(WHOLE, whole, raw)
        split = whole.done and self.source.layout == "table"
        by_day = split_by_day(self.run, whole, days, self.engine) if split else {}
        for day in days:
            found = by_day.get(day, whole)
            if found.done or (found.status == "invalid" and day in self.run.days):
                self._adopt(day, found)
            else:
                self._fall_back(day, found)

    def _unmarked(self, day: dt.date) -> Record | None:
        marker = self.source.marker and address(self.source.marker, day)
        if marker and not storage.stat(marker):
            return _no_data(f"The completion marker {storage.shown(marker)} has not arrived")
        return None

    def _too_large(self, files: list[storage.FileInfo]) -> bool:
        return self.limit is not None and sum(file.size for file in files) > self.limit

    def _raw(self, day: Day, pattern: str, files: list[storage.FileInfo]) -> Record | None:
        return keep_raw(self.run, day, pattern, files, self.engine) if files else None

    def _fall_back(self, day: dt.date, absent: Record) -> None:
        """Sources drop their old days. Such a day goes on with the copy that was kept."""
        if raws := kept.raw_copies(self.run, day):
            self._adopt(day, convert_raw(self.run, day, raws[0], self.engine), *raws)
        elif rows := kept.typed_copy(self.run, day):
            self._adopt(day, rows)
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


def _no_data(cause: str) -> Record:
    return Record(stage="ingest", fingerprint=fingerprint(cause)).stop("no_data", cause)
