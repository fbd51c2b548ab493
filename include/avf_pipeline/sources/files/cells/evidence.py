"""What the cells of a column look like, as counts that add up over chunks and files."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple


class Seen(StrEnum):
    # Every cell that is not blank is exactly one of these.
    MARKER = auto()
    BOOLEAN = auto()
    NUMBER = auto()
    DATE = auto()
    CLOCK = auto()
    """8:30:00, a time of day or a duration."""
    WORD = auto()

    INITIALS = auto()
    """Two capitals or a sales region, beside which NA is Namibia or North America."""

    FRACTION = auto()
    SINGLE = auto()
    """Stored as a 32-bit float."""
    CODE = auto()
    """00123 or +4670123456: as a number it would lose how it was written."""
    LONG = auto()
    """An integer that a float would round."""
    HUGE = auto()
    """An integer past 64 bits."""
    PRECISE = auto()
    """A fraction that a float would round."""
    POWER = auto()
    """1E2, which is more often a code: programs write 1E+2 or 1.0E2."""
    POINT = auto()
    """1.5 or 1,234,567: it shows that the decimal mark is a point."""
    COMMA = auto()
    EITHER_POINT = auto()
    """1.234, which is a thousand where the decimal mark is a comma."""
    EITHER_COMMA = auto()

    TIME = auto()
    NAIVE = auto()
    """A time of day without a zone."""
    NANOSECONDS = auto()
    DISTANT = auto()
    """A year that a count of nanoseconds cannot reach."""
    DAY_FIRST = auto()
    MONTH_FIRST = auto()
    EITHER_ORDER = auto()

    DURATION = auto()
    """Negative, with days, or of 100 hours or more."""
    PAST_MIDNIGHT = auto()
    FIRST_HOUR = auto()


class Example(NamedTuple):
    row: int
    text: str


@dataclass
class TypeCounts:
    counts: Counter[Seen] = field(default_factory=Counter)
    examples: dict[Seen, Example] = field(default_factory=dict)
    """The first cell of each kind that a message may have to show."""
    units: set[str] = field(default_factory=set)
    zones: set[str] = field(default_factory=set)
    markers: set[str] = field(default_factory=set)
    """The spellings of its `MARKER` cells."""

    def __getitem__(self, seen: Seen) -> int:
        return self.counts[seen]

    @property
    def filled(self) -> int:
        kinds = (Seen.BOOLEAN, Seen.NUMBER, Seen.DATE, Seen.CLOCK, Seen.WORD)
        return sum(self[kind] for kind in kinds)

    def add(self, later: "TypeCounts", first_row: int = 0) -> None:
        self.counts.update(later.counts)
        self.units |= later.units
        self.zones |= later.zones
        self.markers |= later.markers
        for seen, (row, text) in later.examples.items():
            self.examples.setdefault(seen, Example(first_row + row, text))
