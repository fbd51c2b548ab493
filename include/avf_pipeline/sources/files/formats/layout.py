"""Where the table is in a grid of cells: titles above it, its header, and rows that are no data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile, pairwise

from avf.table.values import MISSING_MARKERS, counted
from avf_pipeline.settings.read import ReadSettings
from avf_pipeline.sources.files.limits import Unreadable
from avf_pipeline.sources.files.names import Header, check_width, tidy

Row = Sequence[str]

SAMPLE_ROWS = 100
SAMPLE_COLUMNS = 200
MAX_TITLE_ROWS = 30
FIGURES = r"[-+−(]?[$€£¥₹]?[.,]?\d[\d\s.,:/'+TZ-]*([eE][-+]?\d+)?\s?([%$€£¥₹)]|[AP]M|UTC)?"
VALUE = re.compile(f"{FIGURES}|(?i:true|false)")
BOOLEANS = ("true", "false")
TOTAL = r"(?i:(grand )?totals?|sum):?"
COMMENT = ("#", "//")
NOTE = re.compile(r"[#*†©]|//|\[\d\] |[^\W\d][\w ]{0,20}: ")
MAX_NOTE_ROWS = 30

BLANK = "skipped rows that hold no value"
REPEATED_HEADER = "skipped rows that repeat the header"
SHORT_ROWS = (
    "took the cells that short rows lack as missing (the short_rows setting says otherwise)"
)
UNITS = "a row of units below the header"
TOTALS = "a totals row below the table"
FOOTNOTE = "a note below the table"


@dataclass(frozen=True)
class Layout:
    names: Header
    header: Header | None
    """As it was written."""
    top: int
    """How many rows come before the data."""
    units: Header | None
    notices: tuple[str, ...]
    fewest_fields: int
    """A row may end after so many."""
    first_words: int | None
    """The most words seen in the first column. None if rows may hold nothing but that column."""

    def count_notes(self, tail: Sequence[Row]) -> int:
        """How many of a file's last rows are notes below the table, or blank."""
        rows, start = list(map(_trimmed, tail)), len(tail)
        for at in reversed(range(len(rows) if len(self.names) > 1 else 0)):
            cells, is_apart = rows[at], at > 0 and not rows[at - 1]
            if not cells:
                continue
            is_labelled = NOTE.match(cells[0])
            if len(cells) > 1 and not (is_labelled and len(tail[at]) != len(self.names)):
                break
            words = len(cells[0].split())
            most = self.first_words
            stands_out = most is not None and (is_labelled or words > max(3, 2 * most))
            if stands_out or (is_apart and words > 1):
                start = at
        return len(rows) - start

    def skips(self, row: Row) -> str | None:
        """The notice, where a row is no row of the table."""
        cells = _trimmed(row)
        if not cells:
            return BLANK
        return REPEATED_HEADER if cells == self.header else None

    def fault(self, row: Row, is_last: bool) -> str | None:
        """The cause, where a row is to be set aside."""
        if not self.fewest_fields <= len(row) <= len(self.names):
            return f"{counted(len(row), 'field')}, where the table has {len(self.names):,}"
        cells = _trimmed(row)
        if cells == self.units:
            return UNITS
        return TOTALS if is_last and _is_total(cells) else None


def find_layout(grid: Sequence[Row], settings: ReadSettings) -> Layout | None:
    """From the first rows, less those of `skip_rows`. None where all are blank."""
    places = [place for place, row in enumerate(grid) if any(cell.strip() for cell in row)]
    if not places:
        return None
    width = usual = _usual_width([len(grid[place]) for place in places])
    check_width(width)
    rows = [_trimmed(grid[place]) for place in places]
    fits = [len(grid[place]) == width for place in places]
    body = [row for row, fit in zip(rows, fits, strict=True) if fit]

    titles = _count_titles(rows, body) if settings.skip_rows is None else 0
    first, below = rows[titles], rows[titles + 1 :]
    has_header, is_sure = _has_header(first, below, settings)
    notices = [f"skipped {counted(titles, 'title row')} above the header"] if titles else []
    if not is_sure:
        taken = "column names" if has_header else "data, not column names"
        notices.append(f"took the first row as {taken} (the header setting says otherwise)")

    if has_header:
        needed = max(map(len, body[-len(below) :] if below else body))
        if not fits[titles] and len(first) < needed and not settings.names:
            raise Unreadable(
                f"its first row has {counted(len(first), 'field')} but most rows have {width:,}."
                " Set delimiter (--delimiter), skip_rows (--skip-rows) or names (--names)"
            )
        width = max(width, len(first))
    if settings.names and not max(map(len, body)) <= len(settings.names) <= width:
        raise Unreadable(f"names lists {len(settings.names):,} columns, but it has {width:,}")
    written = settings.names or (first if has_header else ())
    names, repeats = tidy(written + ("",) * (width - len(written)))
    return Layout(
        names,
        header=first if has_header else None,
        top=places[titles] + has_header,
        units=below[0] if has_header and _is_units(below) else None,
        notices=(*notices, *repeats),
        fewest_fields={True: 1, False: width, None: usual if usual > 1 else width}[
            settings.short_rows
        ],
        first_words=_first_words(below),
    )


def _trimmed(row: Row) -> Header:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return tuple(cells)


def _first_words(rows: list[Header]) -> int | None:
    table = list(dropwhile(lambda row: len(row) == 1 or NOTE.match(row[0]), reversed(rows)))
    if not table or any(len(row) == 1 and " " in row[0] for row in table):
        return None
    return max(len(row[0].split()) for row in table)


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _usual_width(widths: list[int]) -> int:
    """Titles are left out as far as they can be told. Ties go to the earliest."""
    widths = list(dropwhile(lambda width: width == 1, widths)) or widths
    return Counter(widths[len(widths) // 2 - 4 :] if len(widths) > 8 else widths).most_common(1)[0][
        0
    ]


def _count_titles(rows: list[Header], body: list[Header]) -> int:
    """Rows are titles only if a full row of names follows them: else they may be sparse data."""
    used = len({place for row in body[len(body) // 2 :] for place, cell in enumerate(row) if cell})
    rest = list(dropwhile(lambda row: row[0].startswith(COMMENT), rows))
    # Without a header below it, `# id,name` is the header.
    is_headed = len(rows) > len(rest) > 2 and _is_surely_header(rest[0], rest[1:])
    for titles, row in enumerate(rows[:MAX_TITLE_ROWS]):
        is_comment = row[0].startswith(COMMENT) and (len(row) != len(body[-1]) or is_headed)
        # Data frames write their index under an empty name.
        if is_comment or _filled(row) + (not row[0] and _filled(row) > 1) < used:
            continue
        if not titles or not rows[titles + 1 :]:
            return 0
        above = [title for title in rows[:titles] if not title[0].startswith(COMMENT)]
        if _names_over_values(row, rows[titles + 1 :]) and not _is_units(rows[titles:]):
            return titles
        is_brief = all(2 * _filled(title) <= used and title[0] for title in above)
        return titles if not above or (is_brief and _reads_as_names(row, rows[titles + 1 :])) else 0
    return 0


def _is_surely_header(row: Header, below: list[Header]) -> bool:
    is_categorical = 2 * _recurring(below[0], below[1:]) >= len(row)
    is_unlike = is_categorical and _reads_as_names(row, below) and not _recurring(row, below)
    return (_names_over_values(row, below) or is_unlike) and not _is_units([row, *below])


def _has_header(first: Header, below: list[Header], settings: ReadSettings) -> tuple[bool, bool]:
    """The answer, and whether it is beyond doubt."""
    if settings.header is not None:
        return settings.header, True
    if _names_over_values(first, below):
        is_usual = not any(map(VALUE.fullmatch, first)) and not _recurring(first, below)
        return True, first == settings.names if settings.names else is_usual
    if settings.names:
        return first == settings.names, True
    return _counts_up(first, below) or _reads_as_names(first, below), False


def _counts_up(row: Header, below: list[Header]) -> bool:
    """A data frame's 0, 1, 2, or weeks, years and dates beside a name."""
    figures = row[1:] if not VALUE.fullmatch(row[0]) else row if row[0] == "0" else ()
    if all(re.fullmatch(r"\d{4}-\d\d(-\d\d)?", cell) for cell in figures[:2]):
        return len(figures) > 1 and bool(below) and len(below[0][-1]) != len(row[-1])
    if not all(cell.isdecimal() for cell in figures):
        return False
    least = 2 if re.fullmatch(r"(19|20)\d\d", figures[0]) else 3
    steps = {int(later) - int(earlier) for earlier, later in pairwise(figures)}
    is_alone = not any(other[1:] == row[1:] for other in below)
    return len(figures) >= least and steps == {1} and is_alone


def _reads_as_names(row: Header, below: list[Header]) -> bool:
    """Names are unlike their columns: no number over numbers, and no category that comes back."""
    others = [other for other in below if other != row]
    measures = _value_columns(others, len(row)) if others else range(len(row))
    return (
        not any(VALUE.fullmatch(row[place]) for place in measures)
        and any(map(_is_word, row))
        and 2 * _recurring(row, below) < _filled(row[:SAMPLE_COLUMNS])
    )


def _recurring(row: Header, below: list[Header]) -> int:
    others = [other for other in below if other != row]
    return sum(cell in _column(others, place) for place, cell in enumerate(row[:SAMPLE_COLUMNS]))


def _names_over_values(row: Header, below: list[Header]) -> bool:
    """Whether words stand over the columns of numbers, dates or booleans."""
    words = values = 0
    for place in _value_columns(below, len(row)):
        cell, beneath = row[place], _column(below[:20], place)[0]
        is_odd_boolean = cell.lower() in BOOLEANS and beneath.lower() not in BOOLEANS
        if _is_word(cell) or is_odd_boolean:
            words += 1
        elif VALUE.fullmatch(cell) and not re.fullmatch(r"(19|20)\d\d", cell):
            values += 1
    return words > values


def _is_units(rows: list[Header]) -> bool:
    if len(rows) < 3:
        return False
    row, measures = rows[0], _value_columns(rows[1:], max(map(len, rows)))
    filled = [place for place, cell in enumerate(row) if cell]
    return (
        len(filled) < len(rows[1])
        and set(filled) <= set(measures)
        and any(_is_word(row[place]) for place in filled)
        and not any(re.search(r"^\W*\d", cell) for cell in row)
    )


def _is_total(cells: Header) -> bool:
    figures = [cell for cell in cells[1:] if cell]
    return bool(re.fullmatch(TOTAL, cells[0]) and figures and all(map(VALUE.fullmatch, figures)))


def _is_word(cell: str) -> bool:
    return bool(cell) and cell.lower() not in MISSING_MARKERS and not VALUE.fullmatch(cell)


def _column(rows: list[Header], place: int) -> list[str]:
    return [row[place] for row in rows if place < len(row) and row[place]]


def _value_columns(rows: list[Header], width: int) -> list[int]:
    columns = (_column(rows[:20], place) for place in range(min(width, SAMPLE_COLUMNS)))
    return [
        place
        for place, cells in enumerate(columns)
        if sum(bool(VALUE.fullmatch(cell)) for cell in cells) > sum(map(_is_word, cells))
    ]
