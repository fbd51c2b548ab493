"""Table formats, known by the files that they keep beside their data.

A table's folder also holds rows that were deleted or rewritten, so it is never read as plain files.
"""

import re
from collections.abc import Iterable
from contextlib import suppress

from avf import storage
from avf.errors import SettingError, StorageError
from avf.table.engine import Threads

DELTA, ICEBERG = "Delta Lake", "Apache Iceberg"
OWN_FILES = {
    DELTA: r"_delta_log/",
    ICEBERG: r"metadata/[^/]*\.metadata\.json(\.gz)?$",
    "Apache Hudi": r"\.hoodie/",
    "Apache Paimon": r"schema/schema-\d+$",
    "Lance": r"_versions/\d+\.manifest$",
    "Hive ACID": r"(delete_delta|delta)_\d{7,}_\d{7,}[^/]*/",
    "DuckLake": r"ducklake-[\da-f-]{36}(-delete)?\.parquet$",
}
OWN_FILE = re.compile("/(?:{})".format("|".join(OWN_FILES.values())))
FIXED_NAMES = {
    "_delta_log/_last_checkpoint": DELTA,
    f"_delta_log/{0:020}.json": DELTA,
    ".hoodie/hoodie.properties": "Apache Hudi",
    "schema/schema-0": "Apache Paimon",
}
COLUMNAR = (".parquet", ".orc", ".avro")


def table_among(uris: Iterable[str]) -> tuple[str, str] | None:
    """The folder and format of a table that has one of its own files among these."""
    for uri in uris:
        if found := OWN_FILE.search(uri):
            own = found[0][1:]
            return uri[: found.start()], next(n for n, p in OWN_FILES.items() if re.match(p, own))
    return None


def table_above(uris: list[str]) -> tuple[str, str] | None:
    """The folder and format of a table that holds the first or the last of these data files."""
    columnar = [uri for uri in uris if uri.endswith(COLUMNAR)]
    places = sorted({at for uri in columnar[:1] + columnar[-1:] for at in _places_above(uri)})
    threads = Threads(1 if all(map(storage.is_local, places)) else 16)
    return table_among(uri for found in threads.map(_files_at, places) for uri in found)


def refuse(table: tuple[str, str] | None) -> None:
    if table:
        folder, name = table
        if name in (DELTA, ICEBERG):
            raise SettingError(
                f"{folder} is a table in the {name} format, whose files also hold deleted rows: "
                "give that folder itself as the source, with date_column to choose a day"
            )
        raise SettingError(
            f"{folder} is a table in the {name} format, which cannot be read. Its files also hold"
            " deleted rows: export the live ones to Parquet"
        )


def _places_above(uri: str) -> Iterable[str]:
    names = uri.split("/")
    for end in range(3 if storage.is_s3(uri) else 2, len(names)):
        folder = "/".join(names[:end])
        if "=" not in names[end - 1]:
            yield from (f"{folder}/{name}" for name in FIXED_NAMES)
        if names[end] == "data":
            yield f"{folder}/metadata/"


def _files_at(place: str) -> list[str]:
    with suppress(StorageError):  # Leave to read a folder need not extend to those above it.
        if place.endswith("/"):
            return [file.uri for file in storage.list_files(place.rstrip("/"))]
        return [place] if storage.stat(place) else []
    return []
