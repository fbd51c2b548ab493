"""Finding a partition's files, and keeping a copy of them just as they came."""

import datetime as dt
import hashlib
import uuid
from functools import partial
from importlib.util import find_spec
from urllib.parse import urlsplit

from pydantic import BaseModel

from avf import storage
from avf.errors import SettingError, StorageError
from avf.table.engine import Engine
from avf_pipeline.settings import Recipe
from avf_pipeline.settings.dataset import for_day
from avf_pipeline.settings.loading import PACKAGE
from avf_pipeline.sources.files.convert import SourceFile
from avf_pipeline.sources.files.find import matching_files
from avf_pipeline.sources.files.hive import partition_values
from avf_pipeline.store import Day
from avf_pipeline.store.manifest import Record, fingerprint
from avf_pipeline.store.run import Run


class RawFile(BaseModel):
    name: str
    """The user's file, as messages show it."""
    uri: str
    size: int
    sha256: str
    of_table: bool = False
    """It holds rows of a table or query, which `name` describes."""


RAW_LIST = "files.json"


def address(template: str, day: dt.date) -> str:
    """Where a source or marker is on that day."""
    uri = for_day(template, day)
    if not uri.startswith(PACKAGE):
        return uri
    package, _, path = uri.removeprefix(PACKAGE).partition("/")
    return storage.join(_folder_of(package), path)


def keep_raw(
    run: Run, day: Day, pattern: str, files: list[storage.FileInfo], engine: Engine
) -> Record:
    """Its content is that of the bytes, so files that were only touched rebuild nothing more."""
    # Where a web server gives no version, only a new download can tell.
    versions = [(file.uri, file.size, file.version or uuid.uuid4().hex) for file in files]

    def build(record: Record) -> None:
        kept = engine.map(
            partial(_copy, record.folder, run.recipe.location), list(enumerate(files)), "Copying"
        )
        check_unchanged(pattern, files)
        record.write(RAW_LIST, kept)
        record.content = content_of(kept)

    wanted = Record(stage="raw", fingerprint=fingerprint(versions))
    return run.store.once(run.name, day, wanted, build)


def check_unchanged(pattern: str, files: list[storage.FileInfo]) -> None:
    # A download is one version by itself, and a server may stamp each reply anew.
    if not storage.is_http(pattern) and (changed := set(files) ^ set(matching_files(pattern))):
        first = min(file.uri for file in changed)
        raise StorageError(f"{first}: it changed while the source was being read")


def source_file(file: storage.FileInfo, pattern: str, recipe: Recipe) -> SourceFile:
    return SourceFile(
        file.uri, _shown(file.uri, recipe.location), partition_values(file.uri, pattern)
    )


def named_partitions(pattern: str) -> list[str]:
    """The `key=value` folders that a source spells out, and that therefore give no column."""
    return [name for name in storage.shown(pattern).split("/") if "=" in name]


def content_of(files: list[RawFile]) -> str:
    return fingerprint([(file.name, file.sha256) for file in files])


def raw_files(record: Record) -> list[RawFile]:
    return record.read(RAW_LIST, list[RawFile])


def _folder_of(package: str) -> str:
    spec = find_spec(package) if package.isidentifier() else None
    if not (spec and spec.submodule_search_locations):
        raise SettingError(
            f"source: the Python package {package} is not installed; pip install {package}"
        )
    return spec.submodule_search_locations[0]


def _shown(uri: str, source: str) -> str:
    if not source.startswith(PACKAGE):
        return storage.shown(uri)
    package = source.removeprefix(PACKAGE).partition("/")[0]
    return PACKAGE + package + uri.removeprefix(_folder_of(package))


def _copy(folder: str, source: str, numbered: tuple[int, storage.FileInfo]) -> RawFile:
    number, file = numbered
    path = urlsplit(file.uri).path if storage.is_http(file.uri) else file.uri
    uri = storage.join(folder, f"{number:06}", path.rpartition("/")[2] or "download")
    digest = hashlib.sha256()
    size = storage.copy(file.uri, uri, digest.update)
    return RawFile(name=_shown(file.uri, source), uri=uri, size=size, sha256=digest.hexdigest())
