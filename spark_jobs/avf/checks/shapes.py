"""The shape of a text: "R0001" is "A9", and "jo@example.org" is "a@a.a"."""

import string

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

LONGEST_SHAPE = 24
_SYMBOLS = {"A": string.ascii_uppercase, "a": string.ascii_lowercase, "9": string.digits}
SYMBOL_PATTERNS = {"A": r"\p{Lu}+", "a": r"[\p{Ll}\p{Lt}\p{Lm}\p{Lo}\p{M}]+", "9": r"\p{Nd}+"}
_SYMBOL_OF_BYTE = bytes.maketrans(
    "".join(_SYMBOLS.values()).encode(),
    "".join(symbol * len(members) for symbol, members in _SYMBOLS.items()).encode(),
)


def shapes(text: pa.Array, longest: int = LONGEST_SHAPE) -> pa.Array:
    """Each run of capitals becomes "A", of other letters "a" and of digits "9".

    Other characters and nulls stay. A shape of over `longest` characters ends in "…".
    """
    text = text.cast(pa.string())
    if text.null_count == len(text):
        return text
    collapsed = _collapsed(_with_ascii_letters(text))
    long = pc.greater(pc.utf8_length(collapsed), longest)
    if pc.any(long).as_py():
        cut = pc.utf8_replace_slice(collapsed, longest - 1, 1 << 31, "…")
        return pc.if_else(long, cut, collapsed)
    return collapsed


def _with_ascii_letters(text: pa.Array) -> pa.Array:
    """Regular expressions are slow, so only the texts that need them get them."""
    foreign = pc.invert(pc.string_is_ascii(text)).fill_null(False)
    if not pc.any(foreign).as_py():
        return text
    replaced = text.filter(foreign)
    for symbol, pattern in SYMBOL_PATTERNS.items():
        replaced = pc.replace_substring_regex(replaced, pattern, symbol)
    return pc.replace_with_mask(text, foreign, replaced)


def _collapsed(text: pa.Array) -> pa.Array:
    _, offsets, content = text.buffers()
    starts = np.frombuffer(offsets, np.int32, len(text) + 1, 4 * text.offset)
    raw = content[starts[0] : starts[-1]].to_pybytes() if content else b""
    starts = starts - starts[0]
    symbols = np.frombuffer(raw.translate(_SYMBOL_OF_BYTE), np.uint8)
    kept = np.ones(len(symbols) + 1, bool)
    later = symbols[1:]
    in_run = (later == ord("a")) | (later == ord("9")) | (later == ord("A"))
    kept[1:-1] = ~(in_run & (later == symbols[:-1]))
    kept[starts] = True
    before = np.zeros(len(kept), np.int32)
    np.cumsum(kept[:-1], dtype=np.int32, out=before[1:])
    valid = text.is_valid().buffers()[1] if text.null_count else None
    buffers = pa.py_buffer(before[starts]), pa.py_buffer(symbols.compress(kept[:-1]))
    return pa.StringArray.from_buffers(len(text), *buffers, valid)
