"""How each column is treated. The first rows decide how it is counted."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avf.errors import SettingError, did_you_mean
from avf.options import RESERVED_PREFIX, Options
from avf.table.values import (
    NUMBER,
    as_numbers,
    as_text,
    is_number,
    is_text,
    is_time,
    plain_type,
    whole,
    without_markers,
)

HEAD_ROWS = 8192
FEW_NUMBERS = 32
"""A numeric column with more distinct values is binned."""
PARSED_SHARE = 0.95
IDENTIFIER = "an identifier"
DATE = "a date, which does not repeat"
SENSITIVE = "sensitive"
"""Counts, reasons and the order of rows would all tell something of a masked value."""

Kind = Literal["text", "number", "time", "date", "empty"]

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_CODE = r"^0\d|^\+?\d{16,}$"
"""Digits that a number would not keep: a leading zero, or too many."""
_DATE = r"^\d{4}-\d\d-\d\d"
_PANDAS_INDEX = re.compile(r"__index_level_\d+__|Unnamed: 0")
_NAMING_WORDS = {"id", "uuid", "guid", "key", "code", "zip", "zipcode", "postcode", "sku", "no"}
_COUNTING_WORDS = {"index", "idx", "row", "rownum", "line", "seq", "record", "unnamed", "column"}


@dataclass(frozen=True)
class Plan:
    """How one column is counted."""

    kind: Kind
    by_value: bool = False
    by_bin: bool = False
    skipped: str | None = None


def plan_columns(head: pa.Table, options: Options) -> dict[str, Plan]:
    names = user_columns(head.schema)
    return {name: _plan(name, whole(head[name]), options) for name in names}


def user_columns(schema: pa.Schema) -> list[str]:
    return [name for name in schema.names if not name.startswith(RESERVED_PREFIX)]


def check_names(columns: list[str], options: Options) -> None:
    """A misspelt name would leave a label scored or a secret unmasked, so it is an error."""
    names = [name for name in dict.fromkeys(columns) if not name.startswith(RESERVED_PREFIX)]
    for setting in ("id", "ignore", "categorical", "numeric", "sensitive", "label", "segment_by"):
        given = getattr(options, setting) or ()
        for name in [given] if isinstance(given, str) else given:
            if name in names or (setting, name) == ("categorical", "all"):
                continue
            hint = did_you_mean(name, names) or f"; {_listing(names)}"
            raise SettingError(f"{setting}: there is no column {name!r}{hint}")


def kind_of(kind: pa.DataType) -> Kind:
    if is_number(kind):
        return "number"
    if is_time(kind):
        return "time"
    if pa.types.is_date(kind):
        return "date"
    return "empty" if pa.types.is_null(kind) else "text"


def forced_categorical(name: str, options: Options) -> bool:
    everything = "all" in options.categorical and name not in options.numeric
    return everything or name in options.categorical


def few_numbers(rows: int, bins: int = Options.bins) -> int:
    """The most distinct numbers that are counted by value. A small table allows fewer."""
    return max(min(bins, FEW_NUMBERS), min(FEW_NUMBERS, rows // 4))


def names_things(name: str) -> bool:
    """As merchant_id and zipCode do: such numbers have no size."""
    *first, last = [word.lower() for word in _WORD.findall(name)] or [""]
    return last in _NAMING_WORDS or (last == "number" and bool(first))


def why_unscorable(name: str, values: pa.Array, counts: np.ndarray) -> str | None:
    """Where nearly every value is unique, counts say nothing."""
    rows = int(counts.sum())
    unique = len(values) / max(1, rows)
    if names_things(name) and rows > 1 and unique > (0.5 if rows >= 20 else 0.99):
        return IDENTIFIER
    if rows < 20 or unique <= 0.5:
        return None
    if pc.mean(pc.count_substring(values, " ")).as_py() >= 3:
        return "free text"
    return IDENTIFIER if unique > 0.9 else None


def _plan(name: str, head: pa.Array, options: Options) -> Plan:
    type_ = plain_type(head.type)
    kind = kind_of(type_)
    if name == options.label:
        return Plan(kind, skipped="the label")
    if name in options.sensitive:
        return Plan(kind, skipped=SENSITIVE)
    if name in options.id:
        return Plan(kind, skipped=IDENTIFIER)
    if name in options.ignore:
        return Plan(kind, skipped="ignored")
    if pa.types.is_nested(type_):
        return Plan(kind, skipped="a nested value")
    if name in options.numeric:
        return Plan("number", by_bin=True)
    if forced_categorical(name, options) or name == options.segment_by:
        return Plan("empty" if kind == "empty" else "text", by_value=True)
    if _PANDAS_INDEX.fullmatch(name):
        return Plan(kind, skipped=IDENTIFIER)
    if options.parse_text and is_text(type_):
        kind = _kind_in_text(head)
    if kind == "date":
        return Plan(kind, skipped=DATE)
    if kind == "number":
        numbers = as_numbers(head)
        integral = not (numbers != np.floor(numbers))[~np.isnan(numbers)].any()
        if integral and _is_row_id(name, numbers):
            return Plan(kind, skipped=IDENTIFIER)
        if not (integral and names_things(name)):
            few = len(np.unique(numbers[:1024])) <= FEW_NUMBERS + 1
            return Plan(kind, by_value=few, by_bin=True)
        kind = "text"
    if kind == "text" and (is_text(type_) or is_number(type_)) and _all_unique(head):
        distinct = as_text(head).drop_null()
        return Plan(kind, skipped=why_unscorable(name, distinct, np.ones(len(distinct))))
    return Plan(kind, by_value=True)


def _is_row_id(name: str, integers: np.ndarray) -> bool:
    """A counter, or long numbers of one length that never repeat. Amounts from 1 up are neither."""
    if len(integers) < 20 or not np.isfinite(integers).all():
        return False
    low, high = int(integers.min()), int(integers.max())
    if low >= 10**9 and len(str(low)) == len(str(high)):
        return len(integers) >= 100 and len(np.unique(integers)) == len(integers)
    named = not _COUNTING_WORDS.isdisjoint(word.lower() for word in _WORD.findall(name))
    return bool((np.diff(integers) == 1).all()) and (named or high >= 2000)


def _kind_in_text(head: pa.Array) -> Kind:
    """What nearly all of a text column spells. A few distinct numbers are categories."""
    text, counts = without_markers(as_text(head)).drop_null().value_counts().flatten()

    def share(pattern: str) -> float:
        matching = counts.filter(pc.match_substring_regex(text, pattern))
        return matching.to_numpy().sum() / max(1, counts.to_numpy().sum())

    if share(_DATE) >= PARSED_SHARE:
        return "time" if share(_DATE + r"[ T]\d\d:\d\d") >= PARSED_SHARE else "date"
    is_many = len(text) > few_numbers(len(head))
    return "number" if is_many and share(NUMBER) >= PARSED_SHARE and not share(_CODE) else "text"


def _all_unique(head: pa.Array) -> bool:
    """Sure enough, from the first rows alone, to spare counting millions of values."""
    if len(head) < HEAD_ROWS:
        return False
    return len(head.unique()) > 0.995 * len(head)


def _listing(names: list[str]) -> str:
    return f"the columns are {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}"
