"""The published files of the project's data sets, wherever each keeps its store."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from starlette.exceptions import HTTPException

from avf import storage
from avf.errors import AvfError
from avf_pipeline.airflow.targets import use_connection
from avf_pipeline.report.links import is_single_file
from avf_pipeline.settings import Dataset, default_store, load_datasets
from avf_pipeline.settings.dataset import ANY_FILE_DAG, dag_id
from avf_pipeline.store import Store

CHUNK_BYTES = 16 << 20
_SAFE_NAME = re.compile(r"[\w-][\w.-]{0,199}", re.ASCII)


@dataclass(frozen=True)
class DatasetReports:
    """One data set's reports."""

    dataset: Dataset
    dag_id: str
    """The rights on this DAG decide who may read and answer them."""

    @property
    def store(self) -> Store:
        return Store(self.dataset.store)

    def connect(self) -> None:
        use_connection(self.dataset.aws_conn_id, self.dataset.store)

    def find(self, path: str) -> storage.FileInfo | None:
        """None for whatever is not a file inside the data set's own folder of reports."""
        names = [self.dataset.name, *path.split("/")]
        if not all(map(_SAFE_NAME.fullmatch, names)):
            return None
        uri = storage.join(self.store.reports, *names)
        folder = Path(self.store.reports, self.dataset.name)
        if storage.is_local(uri) and not Path(uri).resolve().is_relative_to(folder.resolve()):
            return None
        return storage.stat(uri)


class Project:
    """The data set files as they are now. Data sets without one are in the default store."""

    def __init__(self) -> None:
        datasets, self.broken = load_datasets()
        self.configured = {d.name: DatasetReports(d, dag_id(d.name)) for d in datasets}
        self.store = default_store()
        self.aws_conn_id = next((d.aws_conn_id for d in datasets if d.store == self.store), None)

    def reports_of(self, name: str) -> DatasetReports:
        if name in self.configured:
            return self.configured[name]
        try:
            dataset = Dataset(name=name, source=".", store=self.store, aws_conn_id=self.aws_conn_id)
        except (ValueError, AvfError):
            raise HTTPException(404, "No data set can have that name.") from None
        return DatasetReports(dataset, ANY_FILE_DAG if is_single_file(name) else dag_id(name))

    def unconfigured(self) -> list[DatasetReports]:
        """Runs on single files, and retired data sets."""
        use_connection(self.aws_conn_id, self.store)
        names = Store(self.store).datasets()
        return [self.reports_of(name) for name in names if name not in self.configured]


def chunks(file: storage.FileInfo) -> Iterator[bytes]:
    with storage.open_input(file.uri) as stream:
        while chunk := stream.read(min(CHUNK_BYTES, stream.size() - stream.tell())):
            yield chunk
