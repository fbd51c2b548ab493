"""A one-off run over some files, with no Airflow and no store."""

import dataclasses
import tempfile
from collections.abc import Sequence
from datetime import UTC, date, datetime
from pathlib import PurePosixPath

import pyarrow as pa
from pydantic import ValidationError

from avf import storage
from avf.errors import DataError, SettingError
from avf.options import Options
from avf.table.engine import Engine
from avf_pipeline.analysis import analyse, measure
from avf_pipeline.analysis.outcome import with_analysis, with_input
from avf_pipeline.outcome import Outcome, Status
from avf_pipeline.report import render_report
from avf_pipeline.settings.read import ReadSettings
from avf_pipeline.settings.source import CatalogTable
from avf_pipeline.sources.copies import read_table
from avf_pipeline.sources.files.convert import SourceFile, convert
from avf_pipeline.sources.files.converted import Converted
from avf_pipeline.sources.files.find import find_files
from avf_pipeline.sources.files.hive import Constants, partition_values
from avf_pipeline.sources.opening import open_table
from avf_pipeline.sources.table import DayFilter

PAGES = {"report": "report.html", "summary": "summary.json"}
OUTPUTS = (*PAGES.values(), "outliers.csv", "findings.csv", "scores.parquet", "rejected.csv")


class NoData(DataError):
    pass


@dataclasses.dataclass(frozen=True)
class Scan:
    sources: Sequence[str]
    baseline: Sequence[str]
    out: str
    read: ReadSettings
    options: Options
    catalog: str | None = None
    """With it, the sources are the names of Iceberg tables."""

    def run(self, engine: Engine) -> Outcome:
        """Nothing in `out` changes until the whole result is ready."""
        for source in map(storage.absolute, [*self.sources, *self.baseline]):
            if source in [storage.join(self.out, name) for name in OUTPUTS]:
                raise SettingError(
                    f"{source} would be replaced by the result: choose another --out"
                )
        earlier = self._earlier_outcome()
        ours = set(earlier.files.values()) if earlier else set()
        with tempfile.TemporaryDirectory(prefix="avf-") as scratch:
            try:
                outcome = self._score(engine, scratch, ours)
            except DataError as fault:
                if not (earlier and earlier.analysis):
                    status: Status = "no_data" if isinstance(fault, NoData) else "invalid"
                    outcome = self._outcome(status, str(fault))
                    if storage.stat(rejected := f"{scratch}/rows/rejected.csv"):
                        outcome.files = {"rejected": rejected}
                    self._publish(outcome, ours)
                raise
            return self._publish(outcome, ours)

    def _score(self, engine: Engine, scratch: str, ours: set[str]) -> Outcome:
        data = self._convert(self.sources, f"{scratch}/rows", engine, ours)
        others = None
        if self.baseline:
            others = self._convert(self.baseline, f"{scratch}/baseline", engine, ours)
        options = data.masking(self.options)
        if others:
            # What only the baseline must mask would still show in the usual values.
            also = [name for name in others.sensitive if name in data.arrow_schema.names]
            masked = tuple(dict.fromkeys([*options.sensitive, *also]))
            options = dataclasses.replace(options, sensitive=masked)
        analysis = analyse(
            data.rows(engine),
            options,
            scratch,
            baseline=others.rows(engine) if others else None,
            inputs=data.inputs,
            rejected=data.rejected,
        )
        outcome = with_input(with_analysis(self._outcome("ok", ""), analysis), data)
        outcome.metrics = measure(analysis, options)
        outcome.notices += [f"Baseline: {notice}" for notice in (others.notices if others else ())]
        if options.sensitive:  # A model may hold values unmasked.
            outcome.files.pop("model", None)
        return outcome

    def _convert(
        self, sources: Sequence[str], out: str, engine: Engine, ours: set[str]
    ) -> Converted:
        data = self._convert_table(sources, out, engine) or self._convert_files(
            sources, out, engine, ours
        )
        pa.default_memory_pool().release_unused()  # Scoring would not reuse what reading freed.
        if data.received == data.rejected:
            raise NoData(f"{', '.join(map(storage.shown, sources[:3]))}: there are no rows")
        return data

    def _convert_table(self, sources: Sequence[str], out: str, engine: Engine) -> Converted | None:
        if self.catalog and sources[1:]:
            raise SettingError("--catalog: name one table")
        # Among several sources, a table's folder is refused when its files are listed.
        table = None if sources[1:] else open_table(_table_named(sources[0], self.catalog))
        if not table:
            return None
        everything = DayFilter(date.min)
        return read_table(table, everything, out, self.read, engine, self.options.sensitive)

    def _convert_files(
        self, sources: Sequence[str], out: str, engine: Engine, ours: set[str]
    ) -> Converted:
        constants: dict[str, Constants] = {}
        for source in sources:
            # An earlier result inside a scanned folder is not data.
            found = {file.uri for file in find_files(source)} - ours
            if not found:
                raise NoData(f"{storage.shown(source)}: there is no such file, or no file in it")
            constants |= {uri: partition_values(uri, source) for uri in found}
        files = [SourceFile(uri, storage.shown(uri), constants[uri]) for uri in sorted(constants)]
        sensitive = self.options.sensitive
        return convert(files, out, self.read, engine, in_place=True, sensitive=sensitive)

    def _outcome(self, status: Status, headline: str) -> Outcome:
        settings = dataclasses.asdict(self.options)
        settings["read"] = self.read.model_dump(mode="json", exclude_defaults=True)
        return Outcome(
            dataset=PurePosixPath(storage.shown(self.sources[0])).name or "scan",
            status=status,
            headline=headline,
            method=self.options.method,
            settings=settings,
            created=datetime.now(UTC).isoformat(timespec="seconds"),
        )

    def _publish(self, outcome: Outcome, ours: set[str]) -> Outcome:
        names = {name: PurePosixPath(uri).name for name, uri in outcome.files.items()} | PAGES
        files = {name: storage.join(self.out, base) for name, base in names.items()}
        published = outcome.model_copy(update={"files": files})
        page = render_report(published)
        for name, uri in outcome.files.items():
            storage.copy(uri, files[name])
        storage.write_bytes(files["report"], page.encode())
        storage.write_bytes(files["summary"], published.model_dump_json(indent=1).encode())
        for uri in ours - set(files.values()):
            storage.delete(uri)
        return published

    def _earlier_outcome(self) -> Outcome | None:
        content = storage.read_bytes(storage.join(self.out, PAGES["summary"]))
        try:
            earlier = Outcome.model_validate_json(content or b"")
        except ValidationError:
            return None
        # The folder may have been moved or copied since.
        files = {n: storage.join(self.out, PurePosixPath(u).name) for n, u in earlier.files.items()}
        return earlier.model_copy(update={"files": files})


def _table_named(source: str, catalog: str | None) -> str | CatalogTable:
    try:
        return CatalogTable(table=source, catalog=catalog) if catalog else source
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise SettingError(f"--catalog: {cause}") from None
