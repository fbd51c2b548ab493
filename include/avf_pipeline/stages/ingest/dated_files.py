"""The days of a table that is kept as files with a date column.

Only each day's own rows are stored. A run reads the files that changed, or just the lines that were
added to one, and the older files only if they hold a day that has changed or has no copy yet.
"""

import datetime as dt
import uuid
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import accumulate

from avf import storage
from avf.errors import DataError
from avf.table.engine import Engine, Threads
from avf.table.rows import Part
from avf_pipeline.outcome import InputFile
from avf_pipeline.sources.files.convert import convert
from avf_pipeline.sources.files.converted import Converted
from avf_pipeline.stages.ingest.day_index import (
    DayIndex,
    IndexedFile,
    copy_new_lines,
    digests,
    has_na_text,
)
from avf_pipeline.stages.ingest.raw import check_unchanged, named_partitions, source_file
from avf_pipeline.stages.ingest.scratch import scratch_folder
from avf_pipeline.stages.ingest.split import DatedRows, Slice
from avf_pipeline.stages.ingest.typed import REJECTED, no_data, save_converted
from avf_pipeline.stages.ingest.versions import already_read, rows_of, version_record
from avf_pipeline.store import WAITING_FOR_IO, WHOLE
from avf_pipeline.store.manifest import Manifest, Record, cache_key, fingerprint
from avf_pipeline.store.run import Run


class TooLarge(Exception):
    """More has to be read than the limit allows."""


@dataclass
class _Read:
    """Some of the table's files, converted."""

    names: list[str]
    rows: DatedRows
    before_growth: dict[str, IndexedFile] = field(default_factory=dict)
    """The files of which only the new lines were read, as they were indexed."""

    def has_all_of(self, name: str, day: dt.date) -> bool:
        return name in self.names and day not in self.before_growth.get(name, IndexedFile()).days


class DatedFiles:
    def __init__(
        self, run: Run, pattern: str, files: list[storage.FileInfo], engine: Engine, limit: float
    ) -> None:
        self.run, self.pattern, self.engine, self.limit = run, pattern, engine, limit
        self.listed, recipe = files, run.recipe
        self.sources = {s.name: s for s in (source_file(f, pattern, recipe) for f in files)}
        # Where a web server gives no version, only a new download can tell.
        self.files = {
            name: replace(file, version=file.version or uuid.uuid4().hex)
            for name, file in zip(self.sources, files, strict=True)
        }
        self.index_uri = storage.join(run.store.notes(run.name), "days_by_file.json")
        settings = (recipe.read, recipe.options.sensitive, recipe.date_column, recipe.timezone)
        key = cache_key("ingest", settings, named_partitions(pattern))
        self.index = DayIndex.load(self.index_uri, key)

    def days(self, days: list[dt.date]) -> dict[dt.date, list[Record]]:
        """Each day's rows, and then the records of the version that they were read from."""
        with scratch_folder(self.run, self.engine) as self.scratch:
            try:
                return self._days(days)
            except DataError as error:
                invalid = self._invalid(error)
                return {day: [invalid] for day in days}

    def _days(self, days: list[dt.date]) -> dict[dt.date, list[Record]]:
        read = self._read_changes()
        found = WAITING_FOR_IO.map(lambda day: self.run.store.manifest(self.run.name, day), days)
        manifests = dict(zip(days, found, strict=True))
        while True:
            held = [day for day in days if self._holders(day)]
            known = {day: already_read(manifests[day], self._keys(day)[-1]) for day in held}
            missing = [day for day in held if not known[day]]
            needed = [(name, day) for day in missing for name in self._holders(day)]
            if all(read and read.has_all_of(name, day) for name, day in needed):
                break
            # This may come to read every file, and so change the columns of every day.
            names = {name for name, _ in needed}
            read = self._read([name for name in self.files if name in names], {})
        if read:
            known |= self._cut(read, {day: manifests[day] for day in missing})
        column, source = self.run.recipe.date_column, self.run.recipe.source
        return {
            day: known.get(day) or [no_data(f"No row of {source} has {column} on {day}")]
            for day in days
        }

    def _read_changes(self) -> _Read | None:
        indexed = self.index.files
        if gone := indexed.keys() - self.files.keys():
            self.index.files = {name: indexed[name] for name in indexed if name not in gone}
            self.index.only_grew = False
        changed = [name for name in self.files if not self._is_indexed(name)]
        if not changed:
            return None
        self._check_size(changed)
        # On a cluster, the driver alone would take too long over them.
        hashed = changed if isinstance(self.engine, Threads) else []
        before = {name: indexed.get(name, IndexedFile()) for name in changed}
        found = Threads().map(lambda name: digests(self.files[name], before[name].size), hashed)
        sha256 = dict(zip(hashed, found, strict=True))
        grown = [name for name, (start, _) in sha256.items() if start == before[name].sha256 != ""]
        if any(name in indexed and name not in grown for name in changed):
            self.index.only_grew = False
        return self._read(changed, {name: whole for name, (_, whole) in sha256.items()}, grown)

    def _read(
        self, names: list[str], sha256: dict[str, str], grown: list[str] | None = None
    ) -> _Read:
        """Convert and index those files, or all of them if they cannot be read apart."""
        self._check_size(names)
        read = None
        for only_new_lines in (grown, []) if grown else ([],):
            if not read and self.index.files and (only_new_lines or len(names) < len(self.files)):
                with suppress(DataError):
                    read = self._read_apart(names, only_new_lines)
        if not read:
            self._check_size(list(self.files))
            read = _Read(list(self.files), self._convert(list(self.files), {}))
            whole = read.rows.converted
            self.index.table = Converted(
                packed_schema=whole.packed_schema, sensitive=whole.sensitive
            )
            self.index.only_grew = True
        self._index(read, sha256)
        return read

    def _read_apart(self, names: list[str], grown: list[str]) -> _Read | None:
        read, schema = self.run.recipe.read, self.index.table.arrow_schema
        if grown and (read.names or read.header is False or read.skip_rows or not schema.names):
            return None
        copies = {}
        for name in grown:
            file = self.files[name]
            copies[name] = storage.join(self.scratch, uuid.uuid4().hex, file.uri.rpartition("/")[2])
            if not copy_new_lines(file, self.index.files[name].size, schema.names[0], copies[name]):
                return None
        rows = self._convert(names, copies)
        part = rows.converted
        if not self.index.fits(part):
            return None
        # A rejected line is reported by its number in the whole file.
        if (
            grown
            and part.parts
            and (part.rejected or part.rows(self.engine).fold(has_na_text, any))
        ):
            return None
        part.packed_schema, part.sensitive = (
            self.index.table.packed_schema,
            self.index.table.sensitive,
        )
        return _Read(names, rows, {name: self.index.files[name] for name in grown})

    def _convert(self, names: list[str], copies: dict[str, str]) -> DatedRows:
        recipe = self.run.recipe
        files = [self.sources[name] for name in names]
        files = [file._replace(uri=copies.get(file.name, file.uri)) for file in files]
        self.folder = storage.join(self.scratch, uuid.uuid4().hex)
        secrets = recipe.options.sensitive
        done = convert(
            files, self.folder, recipe.read, self.engine, in_place=True, sensitive=secrets
        )
        if done.rejected and done.rejected == done.received:
            raise DataError(f"Every row of {names[0]} was rejected")
        return DatedRows(done, str(recipe.date_column), recipe.timezone, self.engine)

    def _index(self, read: _Read, sha256: dict[str, str]) -> None:
        counts = read.rows.count_days()
        for name, rows, days in zip(read.names, read.rows.converted.inputs, counts, strict=True):
            known = self._is_indexed(name) and self.index.files[name].days.keys() == days.keys() - {
                None
            }
            if not known:
                file, earlier = self.files[name], read.before_growth.get(name, IndexedFile())
                entry = earlier.grown(f"{file.version}:{file.size}", rows.rows, days)
                entry.version, entry.size, entry.sha256 = (
                    file.version,
                    file.size,
                    sha256.get(name, ""),
                )
                self.index.files[name] = entry
        indexed = self.index.files.values()
        if any(file.undated for file in indexed) and not any(file.days for file in indexed):
            raise DataError(f"date_column: {self.run.recipe.date_column} holds no dates")
        check_unchanged(self.pattern, self.listed)
        storage.write_bytes(self.index_uri, self.index.model_dump_json().encode())

    def _cut(self, read: _Read, manifests: dict[dt.date, Manifest]) -> dict[dt.date, list[Record]]:
        if not manifests:
            return {}
        starts = self._first_rows()
        first_rows = [starts[n] + read.before_growth.get(n, IndexedFile()).rows for n in read.names]
        slices = read.rows.cut(manifests, first_rows, storage.join(self.scratch, "days"))
        check_unchanged(self.pattern, self.listed)
        template, borrowed = read.rows.converted, []
        template.notices += self._notices()
        if template.rejected_uri:
            borrowed.append(self.run.store.attempt_folder(self.run.name, WHOLE, "rejected"))
            storage.copy(template.rejected_uri, copy := storage.join(borrowed[0], REJECTED))
            template.rejected_uri = copy
        return {
            day: self._keep(day, slices[day], manifests[day], template, borrowed)
            for day in self.run.tracked("Splitting", list(manifests))
        }

    def _keep(
        self,
        day: dt.date,
        piece: Slice,
        manifest: Manifest,
        template: Converted,
        borrowed: list[str],
    ) -> list[Record]:
        """Rows that only moved are stored again just for a day that is to be reported."""
        same_rows = fingerprint(self.index.key, self._columns(), piece.rows, piece.digest)
        same_places = same_rows + fingerprint(piece.placed_digest)

        def build(record: Record) -> None:
            parts = [Part(record.file(uri.rpartition("/")[2])) for uri in piece.uris]
            for uri, part in zip(piece.uris, parts, strict=True):
                storage.copy(uri, part.uri)
            own = {
                "parts": parts,
                "received": piece.rows,
                "rejected": 0,
                "inputs": self._inputs(day),
            }
            save_converted(record, template.model_copy(update=own))

        wanted = Record(
            stage="ingest", fingerprint=same_places, content=same_places, borrows=borrowed
        )
        rows = None if day in self.run.days else rows_of(manifest, same_rows)
        versions = map(version_record, self._keys(day), (same_rows, same_places))
        return [rows or self.run.store.once(self.run.name, day, wanted, build), *versions]

    def _keys(self, day: dt.date) -> list[str]:
        """The version of the day's rows and, for a day to be reported, that of their positions."""
        versions = [(name, self.index.files[name].days[day]) for name in self._holders(day)]
        key = fingerprint(self.index.key, self._columns(), versions)
        if day not in self.run.days:
            return [key]
        return [key, fingerprint(key, [file.first_row for file in self._inputs(day)])]

    def _columns(self) -> tuple[object, ...]:
        table = self.index.table
        return [f"{field.name}: {field.type}" for field in table.arrow_schema], table.sensitive

    def _holders(self, day: dt.date) -> list[str]:
        return [name for name in self.files if day in self.index.files[name].days]

    def _first_rows(self) -> dict[str, int]:
        sizes = (self.index.files[name].rows for name in self.files)
        return dict(zip(self.files, accumulate(sizes, initial=0), strict=False))

    def _inputs(self, day: dt.date) -> list[InputFile]:
        starts = self._first_rows()
        return [
            InputFile(name=name, first_row=starts[name], rows=self.index.files[name].rows)
            for name in self._holders(day)
        ]

    def _notices(self) -> list[str]:
        files = self.index.files.values()
        counts = {
            f"with no {self.run.recipe.date_column}": sum(file.undated for file in files),
            "that were rejected": sum(file.rejected for file in files),
        }
        return [
            f"Rows of the table {which} belong to no day: {n:,}."
            for which, n in counts.items()
            if n
        ]

    def _is_indexed(self, name: str) -> bool:
        file, entry = self.files[name], self.index.files.get(name)
        return entry is not None and (entry.version, entry.size) == (file.version, file.size)

    def _check_size(self, names: list[str]) -> None:
        if sum(self.files[name].size for name in names) > self.limit:
            raise TooLarge

    def _invalid(self, error: DataError) -> Record:
        key = fingerprint(self.index.key, list(self.files.values()))

        def build(record: Record) -> None:
            record.stop("invalid", str(error))
            if storage.stat(rejected := storage.join(self.folder, REJECTED)):
                storage.copy(rejected, record.file(REJECTED))

        wanted = Record(stage="ingest", fingerprint=key, content=key)
        return self.run.store.once(self.run.name, WHOLE, wanted, build)
