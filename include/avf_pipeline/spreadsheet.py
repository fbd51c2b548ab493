"""CSV files that are safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence

from avf import storage
from avf.table.values import NUMBER

FORMULA = re.compile(r"^(?:\s*[=+\-@]|[\t\r])")
_NUMBER = re.compile(NUMBER)


def write_csv(uri: str, header: Sequence[str], lines: Iterable[Sequence[object]]) -> None:
    """Write UTF-8 with a byte order mark, without which Excel garbles accents."""
    with storage.writing(uri) as path, path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(spreadsheet_safe, header))
        writer.writerows(map(spreadsheet_safe, line) for line in lines)


def spreadsheet_safe(cell: object) -> object:
    """A spreadsheet would run "=1+1". After an apostrophe it stays text."""
    if isinstance(cell, str) and FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return "'" + cell
    return cell
