"""Which files a source names."""

import glob
import re
from fnmatch import fnmatchcase

from avf import storage
from avf.storage import FileInfo
from avf_pipeline.sources.layouts import refuse, table_above, table_among

# What Spark, Hadoop, editors, browsers and operating systems leave beside the data.
NOT_DATA = re.compile(
    r"[._]|~\$|(thumbs\.db|desktop\.ini|.*(\.(crc|tmp|part|crdownload)|~|_\$folder\$))$", re.I
)


def find_files(pattern: str) -> list[FileInfo]:
    """The files of a path, folder, glob or address, in name order. `**` crosses folders."""
    uri = storage.absolute(pattern)
    files = matching_files(uri)
    uris = [file.uri for file in files]
    if uris != [uri] and not storage.is_http(uri):
        refuse(table_among(uris) or table_above(uris))
    return files


def matching_files(uri: str) -> list[FileInfo]:
    """As `find_files`, without looking for a table in the folders above."""
    if storage.is_http(uri):
        return [file] if (file := storage.stat(uri)) else []
    # Names and brackets are first tried as they stand: `exports [old]` is no pattern.
    if found := _file_or_folder(uri):
        return found
    matches = _local_matches if storage.is_local(uri) else _remote_matches
    for wildcard, escape in ((r"[*?]", "[[]"), (r"[*?[]", "[")):
        above, *below = re.split(wildcard, uri)
        if below:
            root = above.rpartition("/")[0] + "/"
            parts = uri[len(root) :].replace("[", escape).rstrip("/").split("/")
            files = {
                f for f in matches(root, parts) if is_data(_unnamed(f.uri[len(root) :], parts))
            }
            if files:
                return sorted(files, key=lambda file: file.uri)
    return []


def is_data(relative_path: str) -> bool:
    return not any(NOT_DATA.match(name) for name in relative_path.split("/"))


def _file_or_folder(uri: str) -> list[FileInfo]:
    is_bucket = storage.is_s3(uri) and uri.count("/") == 2
    if not uri.endswith("/") and not is_bucket and (file := storage.stat(uri)):
        return [file]
    below = len(uri.rstrip("/")) + 1
    files = storage.list_files(uri)
    refuse(table_among(file.uri for file in files))
    return [file for file in files if is_data(file.uri[below:])]


def _local_matches(root: str, parts: list[str]) -> list[FileInfo]:
    paths = glob.glob("/".join(parts), root_dir=root, recursive=True)
    return [file for path in paths for file in _file_or_folder(root + path)]


def _remote_matches(root: str, parts: list[str]) -> list[FileInfo]:
    files = storage.list_files(root)
    return [file for file in files if _matches(file.uri[len(root) :].split("/"), parts)]


def _unnamed(path: str, parts: list[str]) -> str:
    """The path without the names that the pattern spells out, which may well start with `_`."""
    return "/".join(name for name in path.split("/") if name not in parts)


def _matches(names: list[str], parts: list[str]) -> bool:
    if not parts or not names:
        return not parts
    if parts[0] == "**":
        return _matches(names, parts[1:]) or _matches(names[1:], parts)
    return fnmatchcase(names[0], parts[0]) and _matches(names[1:], parts[1:])
