"""How each column is read, given the evidence of all its cells."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import pyarrow as pa

from avf.counting.roles import names_things
from avf_pipeline.settings.read import ColumnType, ReadSettings
from avf_pipeline.sources.files.cells.evidence import Seen, TypeCounts

FEW_STRAYS = 3
STRAY_SHARE = 0.2
STRAY_SHARE_AMONG_INTEGERS = 0.02
"""Lower, since integers beside words are often codes: 2, 3, 4 and 5more."""
CLEAR_LEAD = 20
"""How many cells must show one convention for each that shows the other."""


@dataclass(frozen=True)
class Reading:
    kind: Literal["empty", "text", "flags", "boolean", "number", "date", "time", "duration"]
    """`flags` is text that is mostly true and false, which are then spelled as booleans are."""
    type: pa.DataType
    decimal: str | None = None
    """How to read 1,234 and 1.234. None where nothing settles it, or no cell needs it."""
    day_first: bool | None = None
    """Likewise for 03/04/2026."""
    missing: frozenset[str] = frozenset()
    """The markers, such as NA, that mean missing although the column is text."""

    @property
    def source(self) -> Seen | None:
        """The kind of cell that gives it values; None for text."""
        if self.kind in ("time", "duration"):
            return Seen.CLOCK
        return Seen(self.kind) if self.kind in ("boolean", "number", "date") else None

    def serves_for(self, final: "Reading", evidence: TypeCounts) -> bool:
        """Whether cells read this way can stand in a column that is read the final way."""
        if self.kind == "empty" and not evidence.markers:
            return True
        widens = (self.type, final.type) == (pa.int64(), pa.float64()) and not evidence[Seen.HUGE]
        return (
            self.kind == final.kind
            and (self.type == final.type or widens)
            and (self.decimal == final.decimal or not _unsettled_numbers(evidence))
            and self.missing == final.missing & evidence.markers
            and (self.day_first == final.day_first or not evidence[Seen.EITHER_ORDER])
        )


TEXT = Reading("text", pa.string())
EMPTY = Reading("empty", pa.null())
TIME = Reading("time", pa.time64("us"))
DURATION = Reading("duration", pa.float64())
EXACT = pa.decimal256(76, 38)


def decide(columns: Mapping[str, TypeCounts], settings: ReadSettings) -> dict[str, Reading]:
    kinds = {name: _kind(name, seen, settings.types.get(name)) for name, seen in columns.items()}
    # A column that leaves its convention open follows the others of its table.
    numbers = _pooled(columns[name] for name in columns if kinds[name].kind == "number")
    dates = _pooled(columns[name] for name in columns if kinds[name].kind == "date")
    typed = (columns[name] for name in columns if kinds[name].type != pa.string())
    markers = frozenset().union(*(evidence.markers for evidence in typed))
    readings = {}
    for name, reading in kinds.items():
        evidence = columns[name]
        if reading.kind == "number":
            reading = _number(evidence, settings.decimal or _decimal(evidence, numbers))
        elif reading.kind == "date" and evidence[Seen.EITHER_ORDER]:
            reading = replace(reading, day_first=_day_first(evidence, dates, settings))
        elif reading.type == pa.string() and name not in settings.types:
            missing = _missing(evidence, markers)
            is_empty = not evidence.filled and missing == evidence.markers
            reading = EMPTY if is_empty else replace(reading, missing=missing)
        readings[name] = reading
    return readings


def _kind(name: str, evidence: TypeCounts, wanted: ColumnType | None) -> Reading:
    filled = evidence.filled
    if wanted == "text":
        return TEXT
    clocks = evidence[Seen.CLOCK]
    if wanted and clocks > evidence[Seen(wanted)]:
        return DURATION if wanted == "number" else TIME
    if not wanted and _outweigh(clocks, filled, STRAY_SHARE):
        return TIME if _is_time_of_day(evidence) else DURATION
    if wanted == "number" or (wanted is None and _is_numeric(name, evidence)):
        return Reading("number", pa.float64())
    if wanted == "date" or _outweigh(evidence[Seen.DATE], filled, STRAY_SHARE):
        return Reading("date", _date_type(evidence))
    if 2 * evidence[Seen.BOOLEAN] > filled:
        is_pure = evidence[Seen.BOOLEAN] == filled
        return Reading("boolean", pa.bool_()) if is_pure else Reading("flags", pa.string())
    return TEXT if filled or evidence[Seen.MARKER] else EMPTY


def _missing(column: TypeCounts, markers: frozenset[str]) -> frozenset[str]:
    """A table that writes its missing numbers as NA writes its missing text so too."""
    is_codes = column[Seen.INITIALS] > STRAY_SHARE * column.filled
    return (markers & column.markers) - ({"NA"} if is_codes else set())


def _is_time_of_day(evidence: TypeCounts) -> bool:
    """The odd 25:00 is a mistyped time. Where most are like 0:03:12, they are durations."""
    clocks = evidence[Seen.CLOCK]
    return (
        not evidence[Seen.DURATION]
        and _outweigh(clocks - evidence[Seen.PAST_MIDNIGHT], clocks, STRAY_SHARE_AMONG_INTEGERS)
        and (2 * evidence[Seen.FIRST_HOUR] <= clocks or clocks <= FEW_STRAYS)
    )


def _is_numeric(name: str, evidence: TypeCounts) -> bool:
    fractions = evidence[Seen.FRACTION] + _unsettled_numbers(evidence)
    if len(evidence.units) > 1 or evidence[Seen.CODE] > fractions:
        return False
    if not fractions and evidence[Seen.POWER] > max(
        1, STRAY_SHARE_AMONG_INTEGERS * evidence.filled
    ):
        return False
    if fractions > evidence[Seen.LONG] + evidence[Seen.HUGE]:
        return _outweigh(evidence[Seen.NUMBER], evidence.filled, STRAY_SHARE)
    if fractions:
        return False
    if evidence[Seen.WORD] and evidence[Seen.NUMBER] and names_things(name):
        return False  # Among invoice numbers, C536379 is one more.
    integers = evidence[Seen.NUMBER] - evidence[Seen.HUGE]
    return _outweigh(integers, evidence.filled, STRAY_SHARE_AMONG_INTEGERS)


def _outweigh(values: int, filled: int, share: float) -> bool:
    strays = filled - values
    return values > 0 and strays <= min(values / 2, max(FEW_STRAYS, share * filled))


def _number(evidence: TypeCounts, decimal: str | None) -> Reading:
    as_fractions = Seen.EITHER_COMMA if decimal == "," else Seen.EITHER_POINT
    if not evidence[Seen.FRACTION] and not evidence[as_fractions]:
        kind = pa.int64()
    elif evidence[Seen.PRECISE] or evidence[Seen.LONG]:
        kind = EXACT
    else:
        kind = pa.float32() if evidence[Seen.SINGLE] == evidence[Seen.NUMBER] else pa.float64()
    return Reading("number", kind, decimal if _unsettled_numbers(evidence) else None)


def _unsettled_numbers(evidence: TypeCounts) -> int:
    return evidence[Seen.EITHER_POINT] + evidence[Seen.EITHER_COMMA]


def _decimal(column: TypeCounts, table: TypeCounts) -> str | None:
    for evidence in (column, table):
        points, commas = evidence[Seen.POINT], evidence[Seen.COMMA]
        if points > CLEAR_LEAD * commas:
            return "."
        # One mistyped 12,5 must not turn a whole column of 1.234 into thousands.
        if commas > CLEAR_LEAD * points and CLEAR_LEAD * commas >= column[Seen.EITHER_POINT]:
            return ","
        if (points or commas) and (evidence is column or column[Seen.EITHER_COMMA]):
            return None
    return None if column[Seen.EITHER_COMMA] else "."


def _day_first(column: TypeCounts, table: TypeCounts, settings: ReadSettings) -> bool | None:
    pattern = settings.date_format or ""
    if "%d" in pattern and "%m" in pattern and not pattern.startswith("%Y"):
        return pattern.index("%d") < pattern.index("%m")
    for evidence in (column, table):
        days, months = evidence[Seen.DAY_FIRST], evidence[Seen.MONTH_FIRST]
        if days or months:
            return days > months if max(days, months) > CLEAR_LEAD * min(days, months) else None
    return None


def _date_type(evidence: TypeCounts) -> pa.DataType:
    if not evidence[Seen.TIME]:
        return pa.date32()
    unit = "ns" if evidence[Seen.NANOSECONDS] and not evidence[Seen.DISTANT] else "us"
    return pa.timestamp(
        unit, "UTC" if len(evidence.zones) > 1 else min(evidence.zones, default=None)
    )


def _pooled(columns: Iterable[TypeCounts]) -> TypeCounts:
    pooled = TypeCounts()
    for evidence in columns:
        pooled.counts.update(evidence.counts)
    return pooled
