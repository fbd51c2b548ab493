"""Apache Iceberg tables, in a folder or in a catalog, through `pyiceberg`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any, NoReturn, Self

import pyarrow as pa
from pyiceberg import catalog, exceptions, expressions
from pyiceberg.io import PY_IO_IMPL, S3_ACCESS_KEY_ID, InputFile
from pyiceberg.io.pyarrow import (
    ArrowScan,
    PyArrowFileIO,
    _read_all_delete_files,
    schema_to_pyarrow,
)
from pyiceberg.table import FileScanTask, StaticTable, Table
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.utils.config import Config

from avf import storage
from avf.errors import AvfError, SettingError, StorageError
from avf_pipeline.settings.source import CatalogTable
from avf_pipeline.sources.table import DayFilter, Reader, Selection

METADATA_FILE = re.compile(r"v?(\d+)(-[^/]*?)?(\.gz)?\.metadata\.json")
PIECE_BYTES = 32 << 20
"""Of data files for one reader. The library holds all of a reader's rows at once."""
MOVED_FROM, MOVED_TO = "avf.moved-from", "avf.moved-to"
OWN_IO = {PY_IO_IMPL: f"{__name__}.StorageIO"}
IN_SETTINGS = (
    exceptions.ForbiddenError,
    exceptions.NoSuchPropertyException,
    exceptions.OAuthError,
    exceptions.UnauthorizedError,
    exceptions.NotInstalledError,
    NotImplementedError,
    ValueError,
)


class IcebergTable:
    def __init__(self, name: str, table: Table) -> None:
        self.name, self._table = name, table
        snapshot = table.current_snapshot()
        self.origin = f"Iceberg table {name}, " + (
            f"snapshot {snapshot.snapshot_id}" if snapshot else "empty"
        )
        self._schema = schema_to_pyarrow(table.schema(), include_field_ids=False)

    @classmethod
    def at(cls, uri: str, metadata_files: list[str]) -> Self:
        """The table in the folder `uri`, given the files in its `metadata` folder."""
        with _explained(uri):
            table = StaticTable.from_metadata(_current(uri, metadata_files), OWN_IO)
            # Metadata holds absolute paths, which still name the old place after a copy.
            moved = {MOVED_FROM: _plain(table.location()).rstrip("/"), MOVED_TO: uri}
            table.io = StorageIO(moved)
            return cls(uri, table)

    @classmethod
    def in_catalog(cls, source: CatalogTable) -> Self:
        with _explained(str(source)):
            return cls(str(source), _catalog(source).load_table(source.table))

    def select(self, day: DayFilter) -> Selection:
        ranges = day.ranges(day.type_in(self._schema)) if day.column else None
        table, wanted = self._table, _row_filter(str(day.column), ranges)
        with _explained(self.name):
            tasks = sorted(table.scan(wanted).plan_files(), key=lambda task: task.file.file_path)
        files = [[t.file.file_path, *sorted(d.file_path for d in t.delete_files)] for t in tasks]
        read = partial(_read, self.name, table.metadata, dict(table.io.properties), wanted)

        def readers(_spread: bool) -> list[Reader]:
            return [partial(read, piece) for piece in _pieces(tasks)]

        version = [table.schema().model_dump(mode="json"), files]
        return Selection(version, sum(task.file.file_size_in_bytes for task in tasks), readers)


class StorageIO(PyArrowFileIO):
    """Reads with the data set's credentials, unless the catalog gives some of its own."""

    def new_input(self, location: str) -> Any:
        uri = _plain(location)
        if (old := self.properties.get(MOVED_FROM)) and uri.startswith(f"{old}/"):
            uri = self.properties[MOVED_TO] + uri.removeprefix(old)
        if "://" not in uri or (storage.is_s3(uri) and S3_ACCESS_KEY_ID not in self.properties):
            return _StoredFile(uri)
        return super().new_input(location)


class _StoredFile(InputFile):
    def __len__(self) -> int:
        with self.open() as file:
            return file.size()

    def exists(self) -> bool:
        return storage.stat(self.location) is not None

    def open(self, seekable: bool = True) -> Any:
        return storage.open_input(self.location)


def _read(
    name: str,
    metadata: TableMetadata,
    properties: dict[str, str],
    wanted: Any,
    tasks: list[FileScanTask],
) -> Iterator[pa.RecordBatch]:
    schema, io = (
        schema_to_pyarrow(metadata.schema(), include_field_ids=False),
        StorageIO(properties),
    )
    with _explained(name):
        scan = ArrowScan(metadata, io, metadata.schema(), wanted)
        if len(tasks) > 1:
            batches = scan.to_record_batches(tasks)
        else:  # The public method would hold all of a large file in memory.
            deletes = _read_all_delete_files(io, tasks)
            batches = scan._record_batches_from_scan_tasks_and_deletes(tasks, deletes)
        for batch in batches:
            yield batch.cast(schema)


def _row_filter(column: str, ranges: list[tuple[Any, Any]] | None) -> Any:
    if not ranges:
        return expressions.AlwaysTrue()
    library: Any = expressions  # Its type hints do not match its constructors.
    name = library.Reference(column)
    within = (
        library.And(library.GreaterThanOrEqual(name, low), library.LessThan(name, end))
        for low, end in ranges
    )
    return reduce(library.Or, within)


def _pieces(tasks: list[FileScanTask]) -> list[list[FileScanTask]]:
    pieces: list[list[FileScanTask]] = []
    size = 0
    for task in tasks:
        size += task.file.file_size_in_bytes
        if not pieces or size > PIECE_BYTES:
            pieces.append([])
            size = task.file.file_size_in_bytes
        pieces[-1].append(task)
    return pieces


def _current(uri: str, metadata_files: list[str]) -> str:
    """Without a catalog, the metadata file with the highest number is the current one."""
    if len(metadata_files) == 1:
        return metadata_files[0]
    by_number: dict[int, list[str]] = {}
    for file in metadata_files:
        if found := METADATA_FILE.fullmatch(file.rpartition("/")[2]):
            by_number.setdefault(int(found[1]), []).append(file)
    # Two last files are left by a commit that lost a race, and two first by a table made anew.
    if not by_number or len(by_number[max(by_number)]) > 1 or len(by_number.get(0, ())) > 1:
        raise SettingError(
            f"{uri}: only its catalog can tell which Iceberg metadata file is current; "
            "name the table and its catalog, or that file"
        )
    return by_number[max(by_number)][0]


def _catalog(source: CatalogTable) -> catalog.Catalog:
    name = source.catalog
    properties = OWN_IO | ({"warehouse": source.warehouse} if source.warehouse else {})
    if storage.is_http(name):
        return catalog.load_catalog(name, type="rest", uri=name, **properties)
    configured: Any = Config().get_catalog_config(name)
    if configured:
        kind = {"type": "glue"} if name == "glue" else {}
        return catalog.load_catalog(name, **kind | configured | properties)
    if name != "glue":
        raise SettingError(
            f"source.catalog: PyIceberg has no catalog {name!r}; write glue or a REST catalog's "
            f"address, or set PYICEBERG_CATALOG__{name.upper()}__URI"
        )
    from pyiceberg.catalog.glue import GlueCatalog

    from avf.storage.s3 import access_to

    return GlueCatalog(name, access_to("s3://").session.client("glue"), **properties)


def _plain(location: str) -> str:
    return re.sub(r"^s3[an]://", "s3://", re.sub(r"^file:(//)?", "", location))


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except AvfError:
        raise
    except Exception as error:  # Each catalog brings the errors of its own client.
        _explain(name, error)


def _explain(name: str, error: Exception) -> NoReturn:
    cause = " ".join(str(error).split())[:400]
    if isinstance(error, exceptions.NoSuchIcebergTableError) or "table_type missing" in cause:
        cause = "it is not an Iceberg table; give its folder as the source"
    elif isinstance(error, exceptions.NoSuchTableError | exceptions.NoSuchNamespaceError):
        cause = "there is no such table"
    elif "equality deletes" in cause:
        cause = "it has equality deletes, which PyIceberg cannot apply; compact the table"
    elif isinstance(error, pa.ArrowException) or not isinstance(error, IN_SETTINGS):
        raise StorageError(f"{name}: {cause}") from None
    raise SettingError(f"{name}: {cause}") from None
