"""One column of one chunk: the evidence that it gives, and its values under any reading."""

from dataclasses import replace
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from avf.table.values import as_text
from avf_pipeline.settings.read import ReadSettings
from avf_pipeline.sources.files.cells.dates import NANOSECOND_RANGE, cast_iso
from avf_pipeline.sources.files.cells.decide import EXACT, TIME, Reading
from avf_pipeline.sources.files.cells.evidence import Example, Seen, TypeCounts
from avf_pipeline.sources.files.cells.plain import EXACT_IN_FLOAT, is_long, read_plain
from avf_pipeline.sources.files.cells.spellings import SAMPLE, Spellings, Typed
from avf_pipeline.sources.files.cells.text import count, matching, spread


class Cells(Protocol):
    evidence: TypeCounts

    def read(self, reading: Reading) -> Typed: ...


def cells_of(array: pa.Array, name: str, settings: ReadSettings) -> Cells:
    is_text = array.type == pa.string()
    if settings.missing and (is_text or any(cell[-1:].isdigit() for cell in settings.missing)):
        spellings = [cell.strip() + ending for cell in settings.missing for ending in ("", ".0")]
        is_missing = pc.is_in(as_text(array), pa.array(spellings))
        array = pc.if_else(is_missing, pa.scalar(None, array.type), array)
    wanted = settings.types.get(name)
    if is_text and not settings.date_format and (dates := cast_iso(array)) is not None:
        return IsoCells(array, dates)
    if is_text or (wanted == "date" and not types.is_temporal(array.type)):
        return TextCells(array if is_text else as_text(array), settings.date_format, wanted)
    if array.type == pa.uint64() and (pc.max(array).as_py() or 0) >= 2**63:
        return TextCells(as_text(array))
    return StoredCells(array)


def read_as(text: pa.Array, kind: pa.DataType) -> pa.Array:
    """The texts as a column of that type would hold them; missing where it could not."""
    if types.is_time(kind):
        reading = TIME
    elif types.is_temporal(kind):
        reading = Reading("date", kind)
    else:
        reading = Reading("boolean" if types.is_boolean(kind) else "number", kind)
    return Spellings(text, None, None).read(reading).values


class TextCells:
    """Plain numbers are cast at once. The other cells are looked at once for each spelling."""

    def __init__(
        self, text: pa.Array, date_format: str | None = None, wanted: str | None = None
    ) -> None:
        self._text, self._date_format, self._wanted = text, date_format, wanted
        self._plain = None if wanted in ("text", "date") else read_plain(text)
        self._others, self.evidence = None, TypeCounts()
        if self._plain is None:
            self._others = Spellings(text, date_format, wanted)
            self.evidence = self._others.evidence
            return
        self.evidence.counts.update(self._plain.counts)
        for seen, mark in ((Seen.EITHER_POINT, r"\."), (Seen.EITHER_COMMA, ",")):
            if self.evidence[seen]:
                self._note_first(seen, rf"^\s*-?[1-9]\d{{0,2}}{mark}\d{{3}}\s*$")
        if (rows := self._plain.others) is not None:
            self._others = Spellings(text.take(rows), date_format, wanted)
            found = self._others.evidence
            for seen, (row, cell) in found.examples.items():
                found.examples[seen] = Example(int(rows[row]), cell)
            self.evidence.add(found)

    def read(self, reading: Reading) -> Typed:
        plain = self._plain
        if plain is None and self._others is not None:
            return self._others.read(reading)
        as_cast = {
            Seen.EITHER_POINT: reading.decimal != ",",
            Seen.EITHER_COMMA: reading.decimal == ",",
        }
        if (
            not plain
            or reading.kind != "number"
            or reading.type == EXACT
            or any(plain.counts[seen] and not holds for seen, holds in as_cast.items())
        ):
            wanted = "text" if reading.kind == "text" else self._wanted
            return Spellings(self._text, self._date_format, wanted).read(reading)
        values = plain.numbers.cast(reading.type, safe=False)
        if self._others is None or plain.others is None:
            return Typed(values)
        others, strays = self._others.read(reading)
        if others.null_count < len(others):
            values = pc.coalesce(values, spread(others, plain.others, len(values)))
        return Typed(values, strays and spread(strays, plain.others, len(values)))

    def _note_first(self, seen: Seen, pattern: str) -> None:
        for text in (self._text[:SAMPLE], self._text):
            if len(rows := np.flatnonzero(matching(text, pattern))):
                self.evidence.examples[seen] = Example(int(rows[0]), text[rows[0]].as_py().strip())
                return


class IsoCells:
    """Text that Arrow took for dates or timestamps, every cell of it."""

    def __init__(self, text: pa.Array, dates: pa.Array) -> None:
        self._text, self._dates = text, StoredCells(dates)
        self.evidence = self._dates.evidence

    def read(self, reading: Reading) -> Typed:
        cells = self._dates if reading.kind == "date" else Spellings(self._text, None, None)
        return cells.read(reading)


class StoredCells:
    """Numbers, booleans, dates or timestamps that the format stored as such."""

    def __init__(self, array: pa.Array) -> None:
        kind = array.type
        if types.is_floating(kind) and pc.any(pc.is_nan(array)).as_py():
            array = pc.if_else(pc.is_nan(array), pa.scalar(None, kind), array)
        self._array, self.evidence = array, TypeCounts()
        counts, filled = self.evidence.counts, len(array) - array.null_count
        if not filled:
            return
        if types.is_boolean(kind):
            counts[Seen.BOOLEAN] = filled
        elif types.is_time(kind):
            counts[Seen.CLOCK] = filled
        elif types.is_temporal(kind):
            counts[Seen.DATE] = filled
            self._note_times(filled)
        else:
            counts[Seen.NUMBER] = filled
            values = array.drop_null().to_numpy()
            if types.is_integer(kind):
                counts[Seen.LONG] = count(is_long(values))
                return
            is_whole = (values == np.rint(values)) & (np.abs(values) < EXACT_IN_FLOAT)
            counts[Seen.FRACTION] = filled - count(is_whole)
            counts[Seen.SINGLE] = filled if kind == pa.float32() else 0

    def read(self, reading: Reading) -> Typed:
        array = self._array
        if not self.evidence.filled:
            return Typed(pa.nulls(len(array), reading.type))
        is_native = reading.source and self.evidence[reading.source]
        if not is_native or reading.type == EXACT or reading.kind == "duration":
            return Spellings(as_text(array), None, None).read(replace(reading, decimal="."))
        if (array.type, reading.type) == (pa.float32(), pa.float64()):
            # Through text, so that 0.1 stays 0.1.
            array = array.cast(pa.string())
        return Typed(array.cast(reading.type, safe=False))

    def _note_times(self, filled: int) -> None:
        kind, counts = self._array.type, self.evidence.counts
        seconds = self._array.cast(pa.timestamp("s"), safe=False).view(pa.int64())
        counts[Seen.DISTANT] = int(pc.max(pc.abs(seconds)).as_py() > NANOSECOND_RANGE)
        if types.is_timestamp(kind):
            counts[Seen.TIME] = filled
            counts[Seen.NAIVE] = 0 if kind.tz else filled
            counts[Seen.NANOSECONDS] = filled if kind.unit == "ns" else 0
            self.evidence.zones |= {kind.tz} - {None}
