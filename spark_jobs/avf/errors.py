"""Faults that the user can mend. They are shown as one short message, with no traceback."""


class AvfError(Exception):
    """The message names the file or setting, and the cause."""


class SettingError(AvfError):
    """A setting is wrong. Retrying cannot help."""


class DataError(AvfError):
    """The data is corrupt, ambiguous or past a limit. Retrying cannot help."""


class StorageError(AvfError):
    """A file could not be read or written. A retry may succeed."""
