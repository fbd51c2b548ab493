"""One column of one chunk: the evidence that it gives, and its values under any reading."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from avf.values import as_text
from avf_pipeline.reading.cells.dates import NANOSECOND_RANGE, Dates
from avf_pipeline.reading.cells.decide import Reading
from avf_pipeline.reading.cells.evidence import MISSING_MARKERS, Evidence, Example, Seen
from avf_pipeline.reading.cells.numbers import Numbers
from avf_pipeline.reading.cells.plain import EXACT_IN_FLOAT, is_long, read_plain
from avf_pipeline.reading.cells.text import count, mask, matching, spread
from avf_pipeline.reading.settings import ReadSettings

SHOWN = (Seen.WORD, Seen.HUGE, Seen.EITHER_POINT, Seen.EITHER_COMMA, Seen.EITHER_ORDER)
MAY_BE_VALUE = r"^[^A-Za-z]*[\d\x{ff10}-\x{ff19}]|^(?i:[-+]?inf|[a-z]{3,9}[.,]?[-/ ]\w)"
SAMPLE = 2048


class Typed(NamedTuple):
    values: pa.Array
    """Text may come as a dictionary."""
    strays: pa.Array | None = None
    """The text of the cells that the reading has no value for."""


def cells_of(array: pa.Array, name: str, settings: ReadSettings) -> "TextCells | StoredCells":
    is_text = array.type == pa.string()
    if settings.missing and (is_text or any(cell[-1:].isdigit() for cell in settings.missing)):
        spellings = [cell.strip() + ending for cell in settings.missing for ending in ("", ".0")]
        is_missing = pc.is_in(as_text(array), pa.array(spellings))
        array = pc.if_else(is_missing, pa.scalar(None, array.type), array)
    wanted = settings.types.get(name)
    if is_text or (wanted == "date" and not types.is_temporal(array.type)):
        return TextCells(array if is_text else as_text(array), settings.date_format, wanted)
    if array.type == pa.uint64() and (pc.max(array).as_py() or 0) >= 2**63:
        return TextCells(as_text(array))
    return StoredCells(array)


class TextCells:
    """Plain numbers are cast at once. The other cells are looked at once for each spelling."""

    def __init__(
        self, text: pa.Array, date_format: str | None = None, wanted: str | None = None
    ) -> None:
        self._text, self._date_format, self._wanted = text, date_format, wanted
        self._plain = None if wanted in ("text", "date") else read_plain(text)
        self._others, self.evidence = None, Evidence()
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
            or any(plain.counts[seen] and not holds for seen, holds in as_cast.items())
        ):
            return Spellings(self._text, self._date_format, self._wanted).read(reading)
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


class Spellings:
    def __init__(self, text: pa.Array, date_format: str | None, wanted: str | None) -> None:
        self._indices = None
        head = text[:SAMPLE].drop_null()
        if len(head.unique()) <= 0.95 * len(head) or len(head) < SAMPLE / 10:
            encoded = text.dictionary_encode()
            self._indices, text = encoded.indices, encoded.dictionary
        self._text = text = as_text(text)
        self.evidence = Evidence()
        self._weights = (
            np.ones(len(text), np.int64)
            if self._indices is None
            else np.bincount(self._indices.drop_null().to_numpy(), minlength=len(text))
        )

        self._lower = pc.ascii_lower(text)
        self._is_marker = self._is_boolean = np.zeros(len(text), bool)
        if (pc.min(pc.binary_length(text)).as_py() or 0) <= len("false"):
            self._is_marker = mask(pc.is_in(self._lower, pa.array(MISSING_MARKERS)))
            self._is_boolean = mask(pc.is_in(self._lower, pa.array(["true", "false"])))
        is_word = mask(text.is_valid()) & ~self._is_marker & ~self._is_boolean
        self._count(Seen.MARKER, np.flatnonzero(self._is_marker))
        self._count(Seen.BOOLEAN, np.flatnonzero(self._is_boolean))

        self._found: dict[str, tuple[np.ndarray, Numbers | Dates]] = {}
        is_open = is_word & (
            wanted != "text" and (bool(date_format) or matching(text, MAY_BE_VALUE))
        )
        # 20260131 is a number, unless its column is said to hold dates.
        for seen in [Seen.DATE] if wanted == "date" else [Seen.NUMBER, Seen.DATE]:
            if len(rows := np.flatnonzero(is_open & is_word)):
                cells = text.take(rows)
                found = (
                    Numbers(cells)
                    if seen == Seen.NUMBER
                    else Dates(cells, date_format, wanted == "date")
                )
                is_word[self._note(seen, rows[found.rows], found)] = False
        self._count(Seen.WORD, np.flatnonzero(is_word))

    def read(self, reading: Reading) -> Typed:
        text = self._text
        if reading.kind in ("text", "flags"):
            if reading.kind == "flags":
                text = pc.if_else(self._is_boolean, self._lower, text)
            return Typed(self._as_dictionary(text))
        values = pa.nulls(len(text), reading.type)
        if reading.kind == "boolean":
            values = pa.array(mask(pc.equal(self._lower, "true")), mask=~self._is_boolean)
        elif reading.kind in self._found:
            rows, found = self._found[reading.kind]
            if isinstance(found, Numbers):
                values = spread(found.values(reading.type, reading.decimal), rows, len(text))
            else:
                values = spread(found.values(reading.type, reading.day_first), rows, len(text))
        is_stray = mask(values.is_null()) & mask(text.is_valid()) & ~self._is_marker
        strays = self._by_row(pc.if_else(is_stray, text, None)) if is_stray.any() else None
        return Typed(self._by_row(values), strays)

    def _by_row(self, values: pa.Array) -> pa.Array:
        return values if self._indices is None else values.take(self._indices)

    def _as_dictionary(self, text: pa.Array) -> pa.Array:
        """Parquet takes a dictionary as it is, provided that no entry is missing or repeated."""
        if self._indices is None:
            return text
        distinct = text.dictionary_encode()
        is_same = len(distinct.dictionary) == len(text)
        indices = self._indices if is_same else distinct.indices.take(self._indices)
        return pa.DictionaryArray.from_arrays(indices, distinct.dictionary, safe=False)

    def _note(self, seen: Seen, rows: np.ndarray, found: Numbers | Dates) -> np.ndarray:
        if len(rows):
            self._found[seen] = rows, found
            self._count(seen, rows)
            for trait, holds in found.traits.items():
                self._count(trait, rows[holds])
            if isinstance(found, Numbers):
                self.evidence.units |= found.units
            else:
                self.evidence.zones |= found.zones
        return rows

    def _count(self, seen: Seen, entries: np.ndarray) -> None:
        if not len(entries):
            return
        self.evidence.counts[seen] += int(self._weights[entries].sum())
        if seen in SHOWN:
            first = int(entries[0])
            row = first if self._indices is None else pc.index(self._indices, first).as_py()
            self.evidence.examples[seen] = Example(row, self._text[first].as_py()[:40])


class StoredCells:
    """Numbers, booleans, dates or timestamps that the format stored as such."""

    def __init__(self, array: pa.Array) -> None:
        kind = array.type
        if types.is_floating(kind) and pc.any(pc.is_nan(array)).as_py():
            array = pc.if_else(pc.is_nan(array), pa.scalar(None, kind), array)
        self._array, self.evidence = array, Evidence()
        counts, filled = self.evidence.counts, len(array) - array.null_count
        if not filled:
            return
        if types.is_boolean(kind):
            counts[Seen.BOOLEAN] = filled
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
        if reading.kind in ("text", "flags") or not self.evidence[Seen(reading.kind)]:
            return Spellings(as_text(array), None, None).read(reading)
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
