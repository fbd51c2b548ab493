"""Faults that the user can mend. They are shown as one short message, with no traceback."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches


class AvfError(Exception):
    """The message names the file or setting, and the cause."""


class SettingError(AvfError):
    """A setting is wrong. Retrying cannot help."""


class DataError(AvfError):
    """The data is corrupt, ambiguous or past a limit. Retrying cannot help."""


class StorageError(AvfError):
    """A file could not be read or written. A retry may succeed."""


def did_you_mean(typed: str, known: Iterable[str] | Mapping[str, str]) -> str:
    """The end of a message that suggests the closest name, or nothing if none is close.

    A mapping gives, for each name that may be typed, the fuller name to suggest.
    """
    names = known if isinstance(known, Mapping) else {name: name for name in known}
    by_folded = {name.casefold(): shown for name, shown in names.items()}
    close = get_close_matches(typed.casefold(), by_folded, n=1)
    return f"; did you mean {by_folded[close[0]]!r}?" if close else ""
