"""Which files a source names."""

import glob
import re
from fnmatch import fnmatchcase

from avf import storage
from avf.storage import FileInfo

WILDCARD = re.compile(r"[*?[]")
# What Spark, Hadoop, editors, browsers and operating systems leave beside the data.
NOT_DATA = re.compile(
    r"[._]|~\$|(thumbs\.db|desktop\.ini|.*(\.(crc|tmp|part|crdownload)|~|_\$folder\$))$", re.I
)


def find_files(pattern: str) -> list[FileInfo]:
    """The files of a path, folder, glob or address, in name order. `**` crosses folders."""
    uri = storage.absolute(pattern)
    if storage.is_http(uri):
        return [file] if (file := storage.stat(uri)) else []
    # A name is tried as it stands first: folders such as `exports [old]` are not patterns.
    if found := _file_or_folder(uri):
        return found
    if not WILDCARD.search(uri):
        return []
    found = _local_matches(uri) if storage.is_local(uri) else _remote_matches(uri)
    return sorted(set(found), key=lambda file: file.uri)


def is_data(relative_path: str) -> bool:
    return not any(NOT_DATA.match(name) for name in relative_path.split("/"))


def _file_or_folder(uri: str) -> list[FileInfo]:
    is_bucket = storage.is_s3(uri) and uri.count("/") == 2
    if not uri.endswith("/") and not is_bucket and (file := storage.stat(uri)):
        return [file]
    below = len(uri.rstrip("/")) + 1
    return [file for file in storage.list_files(uri) if is_data(file.uri[below:])]


def _local_matches(pattern: str) -> list[FileInfo]:
    for spelling in (pattern.replace("[", "[[]"), pattern):
        paths = glob.glob(spelling, recursive=True)
        if paths:
            break
    root, parts = _split(pattern)
    files = (file for path in paths for file in _file_or_folder(path))
    return [file for file in files if is_data(_unnamed(file.uri[len(root) :], parts))]


def _remote_matches(pattern: str) -> list[FileInfo]:
    root, parts = _split(pattern)
    named = ((file, file.uri[len(root) :]) for file in storage.list_files(root))
    return [
        file
        for file, path in named
        if _matches(path.split("/"), parts) and is_data(_unnamed(path, parts))
    ]


def _split(pattern: str) -> tuple[str, list[str]]:
    """The folder above the first wildcard, and the names below it."""
    root = WILDCARD.split(pattern)[0].rpartition("/")[0] + "/"
    return root, pattern[len(root) :].rstrip("/").split("/")


def _unnamed(path: str, parts: list[str]) -> str:
    """The path without the names that the pattern spells out, which may well start with `_`."""
    return "/".join(name for name in path.split("/") if name not in parts)


def _matches(names: list[str], parts: list[str]) -> bool:
    if not parts or not names:
        return not parts
    if parts[0] == "**":
        return _matches(names, parts[1:]) or _matches(names[1:], parts)
    return fnmatchcase(names[0], parts[0]) and _matches(names[1:], parts[1:])
