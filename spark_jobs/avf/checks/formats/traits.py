"""What nearly all of a text column's values have in common."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avf.checks import share_of_sample
from avf.checks.shapes import SYMBOL_PATTERNS, shapes
from avf.table.chunks import Chunk

LONGEST = 64
"""Symbols in a shape. Longer texts are prose, which has no format."""
LEARNED_VALUES = 1 << 13
MOST_SHAPES = 4
RARE = 0.015
"""A format that holds more of the rows than this is one of the column's own..."""
FAULTY = 0.05
"""...and the rare ones together may hold this share."""
SEEN = 0.002
"""In a clean baseline, with at most a few odd rows, a format with this share is already usual."""
SHORT_CODE = 4
_WORD = "x"
_PATTERNS = SYMBOL_PATTERNS | {_WORD: r"[\pL\pM\p{Nd}]+"}
_NOUNS = {"A": "capital letter", "a": "small letter", "9": "digit", " ": "space"}


@dataclass(frozen=True)
class Trait:
    """Something true of nearly all of a column's values."""

    pattern: str
    wanted: bool
    """Whether they match the pattern, or do not."""
    words: str
    length: int | None = None
    """Texts of this length match, which is far quicker to see."""

    def broken_by(self, text: pa.Array) -> np.ndarray:
        if self.length:
            other = np.array(pc.not_equal(pc.utf8_length(text), self.length).fill_null(False))
            other[other] = replace(self, length=None).broken_by(text.filter(other))
            return other
        matches = pc.match_substring_regex(text, self.pattern)
        return np.asarray(pc.not_equal(matches, self.wanted).fill_null(False))


class Column:
    """A sample of a column's distinct values, and how much evidence each one is."""

    def __init__(self, sample: Chunk, name: str, clean: bool) -> None:
        levels = sample.levels(name)
        codes, size = levels.codes, len(levels.values)
        rows = np.bincount(codes, minlength=size) * np.asarray(levels.text.is_valid())
        self.rare = SEEN if clean else RARE
        self.variety = float(rows.sum()) ** 2 / max(1, rows @ rows)
        chosen = np.flatnonzero(rows)
        chosen = chosen[:: len(chosen) // LEARNED_VALUES + 1]
        self.text, self._rows = levels.text.take(chosen), rows[chosen]
        # Where rows come in baskets, small baskets of one format are as much evidence as large.
        again = codes[1:] == codes[:-1]
        starts = codes[1:][again & np.append(True, ~again[:-1])]
        self._baskets = np.bincount(starts, minlength=size)[chosen] * (again.mean() > 0.5)
        self.shapes = pc.dictionary_encode(shapes(self.text, LONGEST))
        self.shape = self._ranked(self.shapes)[0][0] if len(chosen) else ""

    def matching(self, pattern: str) -> np.ndarray:
        """The values whose shape matches. A shape is itself a text of that shape."""
        matches = pc.match_substring_regex(self.shapes.dictionary, pattern)
        return np.asarray(matches)[self.shapes.indices.to_numpy()]

    def share(self, values: np.ndarray) -> float:
        return float(self._rows[values].sum() / self._rows.sum())

    def is_rare(self, values: np.ndarray, limit: float) -> bool:
        baskets = self._baskets[values].sum() / max(1, self._baskets.sum())
        return max(self.share(values), baskets) <= limit

    def usual(self, labels: pa.DictionaryArray, faulty: float) -> tuple[list[str], str] | None:
        """A few labels and their share of the rows, if all others are far rarer."""
        codes = labels.indices.to_numpy()
        usual = {
            label: code
            for label, code in self._ranked(labels)
            if not self.is_rare(codes == code, self.rare)
        }
        shares = np.bincount(codes, self._rows) / self._rows.sum()
        rest = np.append(np.delete(shares, list(usual.values())), 0)
        # Formats that thin out by degrees are a long tail, and the next one is no surprise.
        apart = 5 * rest.max() <= shares[list(usual.values())].min(initial=1)
        if rest.sum() > (faulty if apart else SEEN) or rest.max() > RARE:
            return None
        return list(usual), self._usually(float(rest.sum()))

    def trait(self, pattern: str, wanted: bool, words: str, limit: float = 0) -> Iterator[Trait]:
        """The trait, if it is true of nearly all the values."""
        broken = self.matching(pattern) != wanted
        if self.is_rare(broken, limit or self.rare):
            yield Trait(pattern, wanted, f"{self._usually(self.share(broken))} {words}")

    def _usually(self, odd: float) -> str:
        return share_of_sample(1 - odd, self._rows.sum())

    def _ranked(self, labels: pa.DictionaryArray) -> list[tuple[str, int]]:
        counts = np.bincount(labels.indices, self._rows)
        order = np.argsort(-counts, kind="stable")[:MOST_SHAPES]
        return list(zip(labels.dictionary.take(order).to_pylist(), order.tolist(), strict=True))


def traits_of(column: Column) -> Iterator[Trait]:
    """The few shapes that nearly all values have; failing that, what the many have in common."""
    length = list(_length(column))
    spaceless = list(column.trait(r"\s", False, "have no space", FAULTY))
    marks = list(_marks(column)) if spaceless else []
    short = bool(length) and (column.shape == "A" or len(column.text[0].as_py()) <= SHORT_CODE)
    coded = short or column.share(column.matching("9")) > 0.5
    if not (coded or marks):
        yield from _words(column)
    elif (found := column.usual(column.shapes, FAULTY if coded else RARE)) and (
        coded or len(found[0]) == 1
    ):
        yield _one_of(*found)
        yield from length if len(found[0]) == 1 else []
    else:
        runs = pc.replace_substring_regex(column.shapes.dictionary, "[Aa9]+", _WORD)
        found = column.usual(pc.dictionary_encode(runs.take(column.shapes.indices)), RARE)
        if found and len(found[0]) == 1:
            yield _one_of(*found)
            yield from length
        elif spaceless:
            yield from marks
            yield from column.trait(r"\s", False, "have no space")
            yield from _punctuation(column)
        for symbol in "Aa9" if spaceless else "":
            yield from column.trait(_PATTERNS[symbol], False, f"have no {_NOUNS[symbol]}")


def _one_of(usual: list[str], share: str) -> Trait:
    listed = " or ".join(filter(None, [", ".join(usual[:-1]), usual[-1]]))
    note = f", where {_WORD} is letters or digits" if _WORD in listed else ""
    pattern = f"^(?:{'|'.join(map(_pattern, usual))})$"
    return Trait(pattern, True, f"{share} look like {listed}{note}")


def _length(column: Column) -> Iterator[Trait]:
    found = column.usual(pc.dictionary_encode(pc.utf8_length(column.text)), FAULTY)
    if found and len(found[0]) == 1 and (length := int(found[0][0])) <= LONGEST:
        pattern = rf"(?s)^.{{{length}}}$"
        # A counter without leading zeros gains a digit after 999.
        if not pc.any(pc.match_substring_regex(column.text, r"^\D*0")).as_py():
            pattern += r"|^\D*(?:99|10)\d*$"
        yield Trait(pattern, True, f"{found[1]} have {length} characters", length)


def _marks(column: Column) -> Iterator[Trait]:
    """The punctuation that nearly all values have, in order: an e-mail's "@" and then a "."."""
    marks: list[str] = []
    traits: list[Trait] = []
    # From the end, as what is optional, such as a dot in a name, tends to come first.
    for symbol in reversed([symbol for symbol in column.shape if symbol not in _NOUNS]):
        tried = [symbol, *marks]
        words = "have " + " then ".join(f'"{mark}"' for mark in tried) + f", as in {column.shape}"
        apart, anywhere = f".{'.+'.join(map(_pattern, tried))}.", ".*".join(map(_pattern, tried))
        if found := [t for p in (apart, anywhere) for t in column.trait(p, True, words, FAULTY)]:
            marks, traits = tried, found
    # One separator is a habit of many codes, and no rule.
    if len(marks) > 1 or marks == ["@"]:
        yield traits[0]


def _punctuation(column: Column) -> Iterator[Trait]:
    seen = sorted(set("".join(column.shapes.dictionary.to_pylist())) - set(_NOUNS))
    # Marks are many and each may be scarce, so even a few values vouch for one.
    usual = [mark for mark in seen if not column.is_rare(column.matching(_pattern(mark)), SEEN)]
    other = rf"[^\pL\pM\p{{Nd}}\s{''.join(map(_pattern, usual))}]"
    but = f" but {' '.join(usual)}" if usual else ""
    yield from column.trait(other, False, f"have no punctuation{but}")
    for mark in sorted(set(column.shape) - set(_NOUNS)):
        twice = f"{_pattern(mark)}.*{_pattern(mark)}"
        yield from column.trait(twice, False, f'have no second "{mark}"')


def _words(column: Column) -> Iterator[Trait]:
    """Names come in any shape, but keep to one way of using capitals."""
    capitals, small = (column.share(column.matching(symbol)) > 0.5 for symbol in "Aa")
    if capitals:
        yield from column.trait(_PATTERNS["A"], True, "have a capital letter")
    else:
        yield from column.trait(_PATTERNS["A"], False, "have no capital letter")
    if small:
        yield from column.trait(_PATTERNS["a"], True, "have a small letter")
    if column.is_rare(column.matching("9"), RARE):
        yield from column.trait(r"\pL\d+\p{Ll}", False, "have no digit inside a word")


def _pattern(shape: str) -> str:
    return "".join(_PATTERNS.get(symbol) or rf"\x{{{ord(symbol):x}}}" for symbol in shape)
