"""The published files of the project's data sets, wherever each keeps its store."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from avf import storage
from avf_pipeline.airflow.targets import use_connection
from avf_pipeline.report import DayEntry
from avf_pipeline.settings import default_store, load_datasets
from avf_pipeline.settings.dataset import ANY_FILE_DAG, dag_id
from avf_pipeline.store import Store

CHUNK_BYTES = 16 << 20
_SAFE_NAME = re.compile(r"[\w-][\w.-]{0,199}", re.ASCII)
_s3_in_use = threading.Lock()


@dataclass(frozen=True)
class DatasetReports:
    """One data set's reports."""

    name: str
    dag_id: str
    """Whoever may read this DAG's logs may read them."""
    store: Store
    aws_conn_id: str | None = None

    def days(self) -> list[DayEntry]:
        with self.connected():
            days = self.store.days(self.name)
        return [
            DayEntry(d.date, d.status, d.headline, below_reports(d.edition.report), d.stale)
            for d in days
        ]

    def find(self, path: str) -> storage.FileInfo | None:
        """None for whatever is not a file inside the data set's own folder of reports."""
        names = [self.name, *path.split("/")]
        if not all(map(_SAFE_NAME.fullmatch, names)):
            return None
        uri = storage.join(self.store.reports, *names)
        folder = Path(self.store.reports, self.name)
        if storage.is_local(uri) and not Path(uri).resolve().is_relative_to(folder.resolve()):
            return None
        with self.connected():
            return storage.stat(uri)

    def chunks(self, file: storage.FileInfo) -> Iterator[bytes]:
        with self.connected():
            stream = storage.open_input(file.uri)
        with stream:
            while stream.tell() < stream.size():
                with self.connected():
                    chunk = stream.read(CHUNK_BYTES)
                yield chunk

    @contextmanager
    def connected(self) -> Iterator[None]:
        if storage.is_local(self.store.uri):
            yield
            return
        from avf.storage import s3

        # A process has one S3 identity at a time, and each data set may have its own.
        with _s3_in_use:
            s3.use_session(None)
            use_connection(self.aws_conn_id)
            yield


def reports_of(name: str) -> DatasetReports:
    return _configured().get(name) or _in_default_store(name)


def configured_reports() -> list[DatasetReports]:
    return list(_configured().values())


def unconfigured_reports() -> list[DatasetReports]:
    """Those of the default store that have no data set file: single files, and retired ones."""
    configured, default = _configured(), _in_default_store("")
    with default.connected():
        names = default.store.datasets()
    return [_in_default_store(name) for name in names if name not in configured]


def below_reports(uri: str) -> str:
    """NAME/DATE/EDITION/report.html, from the URI of any file of that edition."""
    return "/".join([*uri.split("/")[-4:-1], "report.html"])


def _configured() -> dict[str, DatasetReports]:
    datasets, _broken = load_datasets()
    return {
        d.name: DatasetReports(d.name, dag_id(d.name), Store(d.store), d.aws_conn_id)
        for d in datasets
    }


def _in_default_store(name: str) -> DatasetReports:
    dag = ANY_FILE_DAG if name.startswith("file-") else dag_id(name)
    return DatasetReports(name, dag, Store(default_store()))
