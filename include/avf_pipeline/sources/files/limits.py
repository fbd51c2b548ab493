"""What is refused. Each limit is far above real use, and is checked before memory is spent."""

MB = 1 << 20

MAX_COLUMNS = 10_000
MAX_ROW_BYTES = 16 * MB
"""Of one row of a text file, and so of one cell."""
MAX_NESTING = 32
MAX_EXPANSION = 200
"""How many times its size a compressed file may give, once it has given `FREE_EXPANSION`."""
FREE_EXPANSION = 128 * MB
MAX_JSON_DOCUMENT_BYTES = 64 * MB
MAX_WORKBOOK_BYTES = 1024 * MB
"""Unpacked."""
MAX_SHEET_CELLS = 20_000_000


class Unreadable(Exception):
    """Why a file cannot be read. Whoever knows the file's name turns it into a `DataError`."""


def is_storage_fault(error: Exception) -> bool:
    """Arrow reports corrupt data as OSError too, but only the system's own has an error number."""
    return isinstance(error, OSError) and bool(error.errno)
