"""Numbers as people write them: 1 234,5 and $1,234.50 and (12)."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avf_pipeline.sources.files.cells.decide import Reading
from avf_pipeline.sources.files.cells.evidence import Seen
from avf_pipeline.sources.files.cells.plain import EXACT_IN_FLOAT, POWER, is_long, rounded
from avf_pipeline.sources.files.cells.text import groups, mask, matching

SPACE = r" \x{a0}\x{202f}\x{2009}"
GAP = rf"[{SPACE}'\x{{2019}}]"
CURRENCY = "$€£¥₹"
NUMBER = (
    rf"^(?P<open>\()?(?P<sign>[-+−])?[{SPACE}]*"
    rf"(?:(?P<before>[{CURRENCY}])[{SPACE}]*(?P<inner>[-+−])?[{SPACE}]*)?"
    rf"(?:(?P<digits>[\d.,]*\d(?:{GAP}\d[\d.,]*)*\.?)(?P<power>[eE][-+]?\d+)?"
    r"|(?P<infinite>(?i:inf(?:inity)?)))"
    rf"[{SPACE}]*(?P<behind>-)?(?:[{SPACE}]*(?P<after>[%{CURRENCY}]))?[{SPACE}]*(?P<close>\))?$"
)
GROUPED = r"[1-9]\d{{0,2}}(?:{0}\d{{3}})+"
LAKHS = r"[1-9]\d?(?:,\d\d)+,\d{3}"
WITH_POINT = rf"^(?:\d*|{GROUPED.format(',')}|{GROUPED.format(GAP)}|{LAKHS})(?:\.\d*)?$"
WITH_COMMA = rf"^(?:\d*|{GROUPED.format('[.]')}|{GROUPED.format(GAP)})(?:,\d+)?$"
IP_ADDRESS = r"^(?:[12]?\d?\d\.){3}[12]\d\d$"
DOTTED = r"\.\d?\d\.|\.\d{3}\.\d?\d$"
"""Versions and most addresses, which this spares the closer look."""
PAST_FLOATS = r"\d[eE][-+]?0*(30[89]|3[1-9]\d|[4-9]\d\d|[1-9]\d{3,})\b"
"""12e345 is a code. As a float it would be infinite."""
FULL_WIDTH = r"^[\x{ff0b}-\x{ff19}]+$"
LARGEST_INTEGER = str(2**63 - 1)


class Numbers:
    """The numbers among some texts. `rows` says which they are; all else runs along `rows`."""

    def __init__(self, text: pa.Array) -> None:
        if (is_wide := matching(text, FULL_WIDTH)).any():
            text = pc.if_else(is_wide, pc.utf8_normalize(text, "NFKC"), text)
        rows = np.flatnonzero(matching(text, NUMBER) & ~matching(text, f"{DOTTED}|{PAST_FLOATS}"))
        self.rows, self.traits, self.units = rows, {}, set()
        if not len(rows):
            return
        part = _parts(text.take(rows))
        has = {name: mask(pc.binary_length(found).cast(pa.bool_())) for name, found in part.items()}
        digits = part["digits"]
        point = matching(digits, WITH_POINT)
        comma = matching(digits, WITH_COMMA) & ~matching(digits, IP_ADDRESS)
        has_point, has_comma = (mask(pc.match_substring(digits, mark)) for mark in ".,")
        # With an exponent, a mark cannot be one of thousands.
        point &= ~(has["power"] & comma & has_comma)
        comma &= ~(has["power"] & point & has_point)
        signs = has["open"].astype(int) + has["sign"] + has["inner"] + has["behind"]
        valid = (point | comma) & (has["open"] == has["close"]) & (signs <= 1)

        is_plus = mask(pc.equal(part["sign"], "+")) | mask(pc.equal(part["inner"], "+"))
        self.rows = rows[valid]
        self.units = {*part["before"].filter(valid).unique().to_pylist()} - {""}
        self.units |= {*part["after"].filter(valid).unique().to_pylist()} - {""}
        self._digits = pc.if_else(has["infinite"], "inf", digits).filter(valid)
        self._power = part["power"].filter(valid)
        self._negative = ((signs > 0) & ~is_plus)[valid]
        self._comma_only = (comma & ~point)[valid]
        self._either = (point & comma & (has_point | has_comma))[valid]
        self._has_comma = has_comma[valid]

        _, integers, is_integer, is_huge, is_precise = self._parse(self._plain(self._comma_only))
        is_padded = matching(digits, r"^0\d[^.,]*$") & (signs == 0)
        is_phone = is_plus & ~has["before"] & matching(digits, r"^[\d ]{8,}$")
        self.traits = {
            Seen.CODE: (is_padded | is_phone)[valid],
            Seen.FRACTION: ~is_integer & ~is_huge & ~self._either,
            Seen.LONG: is_integer & is_long(integers),
            Seen.HUGE: is_huge,
            Seen.PRECISE: is_precise,
            Seen.POWER: matching(text, POWER)[self.rows],
            Seen.POINT: (point & ~comma)[valid],
            Seen.COMMA: self._comma_only,
            Seen.EITHER_POINT: self._either & ~self._has_comma,
            Seen.EITHER_COMMA: self._either & self._has_comma,
        }

    def values(self, reading: Reading) -> pa.Array:
        """Missing where the type cannot hold the number, or the decimal mark is not known."""
        kind, decimal = reading.type, reading.decimal
        if not len(self.rows):
            return pa.nulls(0, kind)
        plain = self._plain(self._comma_only | (self._either & (decimal == ",")))
        floats, integers, is_integer, *_ = self._parse(plain)
        unknown = self._either & self._has_comma & (decimal is None)
        if kind == pa.int64():
            return pa.array(integers, mask=~is_integer | unknown)
        if pa.types.is_decimal(kind):
            size = np.abs(floats)
            fits = (size < 1e37) & ((size > 1e-37) | (size == 0)) & matching(plain, "^.{0,70}$")
            signed = pc.binary_join_element_wise(np.where(self._negative, "-", ""), plain, "")
            return pc.if_else(fits & ~unknown, signed, None).cast(kind, safe=False)
        return pa.array(floats, mask=unknown).cast(kind, safe=False)

    def _plain(self, by_comma: np.ndarray) -> pa.Array:
        """The numbers as programs write them, without their signs."""
        digits = self._digits
        if by_comma.any():
            swapped = pc.replace_substring(pc.replace_substring(digits, ".", ""), ",", ".")
            digits = pc.if_else(by_comma, swapped, digits)
        digits = pc.replace_substring_regex(digits, rf",|{GAP}", "")
        return pc.binary_join_element_wise(digits, self._power, "")

    def _parse(self, plain: pa.Array) -> tuple[np.ndarray, ...]:
        sign = np.where(self._negative, -1, 1)
        floats = plain.cast(pa.float64()).to_numpy() * sign

        is_integer = (np.abs(floats) < EXACT_IN_FLOAT) & (floats == np.rint(floats))
        is_precise = rounded(plain, floats)
        is_integer &= ~is_precise
        integers = np.where(is_integer, floats, 0).astype(np.int64)
        is_huge = (
            ~is_integer & matching(plain, r"^\d+(\.0*)?$") & (np.abs(floats) >= EXACT_IN_FLOAT)
        )
        if len(rows := np.flatnonzero(is_huge)):
            exact = pc.replace_substring_regex(plain.take(rows), r"^0+|\.0*$", "")
            padded = pc.utf8_lpad(exact, len(LARGEST_INTEGER), "0")
            fits = mask(pc.less_equal(padded, LARGEST_INTEGER)) & matching(exact, r"^\d{0,19}$")
            rows = rows[fits]
            integers[rows] = exact.filter(fits).cast(pa.int64()).to_numpy() * sign[rows]
            is_integer[rows], is_huge[rows] = True, False
        return floats, integers, is_integer, is_huge, is_precise


def _parts(text: pa.Array) -> dict[str, pa.Array]:
    """Taking texts apart is slow, and bare digits have only one part."""
    if not matching(text, r"^[\d.,]+$").all():
        return groups(text, NUMBER)
    return dict.fromkeys(groups(text[:1], NUMBER), pa.repeat("", len(text))) | {"digits": text}
