"""Column names: tidied alike for every format, and matched across files."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache

from avf.errors import DataError
from avf.options import RESERVED_PREFIX
from avf_pipeline.sources.files.limits import MAX_COLUMNS, Unreadable

Header = tuple[str, ...]

UNNAMED = re.compile(r"column_\d+")


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise Unreadable(f"it has more columns than the limit of {MAX_COLUMNS:,}")


@lru_cache(maxsize=64)
def tidy(written: Header) -> tuple[Header, list[str]]:
    """A name of its own for each column, and notices of those that were repeated."""
    check_width(len(written))
    given = [unicodedata.normalize("NFC", name).strip() for name in written]
    taken, seen, names, notices = set(given), set(), [], []
    for place, name in enumerate(given, 1):
        if name.lower().startswith(RESERVED_PREFIX):
            raise Unreadable(
                f"rename the column {name!r}: names that start with {RESERVED_PREFIX} are reserved"
            )
        own = name
        if not name or name in seen:
            own = f"{name or 'column'}_{place}"
            while own in taken:
                own += "_"
            taken.add(own)
            if name:
                notices.append(f"the second column named {name!r} is called {own!r}")
        seen.add(name)
        names.append(own)
    return tuple(names), notices


def respellings(headers: Iterable[Header]) -> dict[str, str]:
    """Names that differ only in letter case are one column, unless a file has both."""
    spellings: dict[str, list[str]] = defaultdict(list)
    apart = set()
    for header in headers:
        seen = set()
        for name in header:
            folded = name.casefold()
            if folded in seen:
                apart.add(folded)
            seen.add(folded)
            if name not in spellings[folded]:
                spellings[folded].append(name)
    alike = (names for folded, names in spellings.items() if folded not in apart)
    return {name: first for first, *others in alike for name in others}


def compare(headers: Mapping[Header, str], columns: Iterable[str]) -> list[str]:
    """Notices of the columns that some files lack. `headers` gives a file for each."""
    columns = list(columns)
    if len(columns) > MAX_COLUMNS:
        raise DataError(f"the files have more columns together than the limit of {MAX_COLUMNS:,}")
    first, first_file = next(item for item in headers.items() if set(item[0]) & set(columns))
    notices = []
    for header, file in headers.items():
        present = set(header)
        if present.isdisjoint(first) and not present.isdisjoint(columns):
            raise DataError(
                f"{first_file} and {file} have no column in common. If they have no header, set"
                " header to false (--no-header); if they are different tables, read them apart"
            )
        if absent := [name for name in columns if name not in present]:
            notices.append(f"{file} has no {listed(absent)}: missing in its rows.")
    return notices[:5]


def listed(names: list[str], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return f"column{'s' * (len(names) > 1)} {', '.join(names[:most])}{more}"
