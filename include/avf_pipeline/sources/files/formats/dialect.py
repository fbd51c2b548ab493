"""What separates the cells of a text file. CleverCSV decides wherever there is a choice."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from avf_pipeline.settings.read import SPACES, ReadSettings
from avf_pipeline.sources.files.limits import MAX_ROW_BYTES, Unreadable

SEPARATORS = ",;\t|"
UNUSED = "\x1f"
RARE_SEPARATOR = re.compile(r"(?<=[^\W\d]|\s)([~^:\x01¦§]|[^\w\s\"'./-]{2,3})(?=[\w\s])")
"""Such as `::` or `~|~`, after a name."""
SAMPLE_CHARACTERS = 20_000

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str
    padded: bool = False
    """Spaces may come before a cell, even before its quote."""

    @property
    def delimiter(self) -> str:
        """What separates the cells after `plain`."""
        if self.separator == SPACES:
            return "\t"
        return self.separator if len(self.separator.encode()) == 1 else UNUSED

    def plain(self, data: bytes) -> bytes:
        """The same rows with a delimiter of one byte, and no spaces that line up their cells."""
        quote = self.quote.encode()
        has_quotes = bool(quote) and quote in data
        quoted = b"(%b[^%b]*%b)" % (quote, quote, quote)
        if self.separator == SPACES:
            if not has_quotes:
                return b"".join(b"\t".join(line.split()) + b"\n" for line in data.splitlines())
            data = re.sub(rb"(?m)^[ \t]+|[ \t]+(?=\r?$)", b"", data)
            return re.sub(quoted + rb"|[ \t]+", lambda found: found[1] or b"\t", data)
        delimiter, separator = self.delimiter.encode(), self.separator.encode()
        if separator != delimiter:
            if not has_quotes:
                return data.replace(separator, delimiter)
            data = re.sub(quoted + b"|" + re.escape(separator), lambda m: m[1] or delimiter, data)
        if self.padded and has_quotes:
            return re.sub(quoted + rb"|(?<![^%b\r\n]) +" % re.escape(delimiter), rb"\1", data)
        return data

    def reader(self, lines: Iterable[str], strict: bool = False) -> Any:
        return csv.reader(lines, strict=strict, **self._format())

    def writer(self, file: Any) -> Any:
        return csv.writer(file, **self._format())

    def _format(self) -> dict[str, Any]:
        quoting = csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE
        return {"delimiter": self.delimiter, "quotechar": self.quote or None, "quoting": quoting}


def find_dialect(sample: str, name: str, settings: ReadSettings, hint: str | None) -> Dialect:
    """`hint` is the separator that a first line of `sep=;` names for Excel."""
    quote = settings.quote
    bare = re.sub(f"{quote}[^{quote}]*{quote}", "x", sample) if quote else sample
    lines = [line for line in re.split("[\r\n]", bare) if line.strip()]
    separator = settings.delimiter or hint or _separator(sample, lines, name)
    padded = any(0 < line.count(separator) == line.count(f"{separator} ") for line in lines[-3:])
    if quote and not padded:
        marked = re.sub(f"{quote}[^{quote}]*{quote}", quote, sample)
        padded = bool(re.search(f"(?m)(^|{re.escape(separator)}) +{quote}", marked))
    return Dialect(separator, quote, padded)


def _separator(sample: str, lines: list[str], name: str) -> str:
    # The library takes 0.3 s to load, so it is not asked where only one separator is in use.
    candidates = [mark for mark in SEPARATORS if all(mark in line for line in lines)] or [
        mark for mark in SEPARATORS if _is_in_most(mark, lines) or _is_in_most(mark, lines[-5:])
    ]
    if rare := _rare_separator(lines, candidates):
        return rare
    if not candidates:
        return SPACES if _is_aligned(lines, name) else _absent_separator(sample)
    if len(candidates) == 1:
        return candidates[0]
    import clevercsv

    end = sample.rfind("\n", 0, SAMPLE_CHARACTERS) + 1 or SAMPLE_CHARACTERS
    found = clevercsv.Detector().detect(sample[:end].replace("\0", " "), delimiters=candidates)
    chosen = found.delimiter if found and found.delimiter in candidates else candidates[-1]
    # A comma may be a decimal mark or part of a name, so it never wins a tie.
    regular = [mark for mark in candidates if len({line.count(mark) for line in lines}) == 1]
    if chosen == "," and (rivals := [mark for mark in regular if mark != ","]):
        raise Unreadable(
            f"both ',' and {rivals[0]!r} could separate it: set delimiter (--delimiter)"
        )
    return chosen


def _rare_separator(lines: list[str], usual: list[str]) -> str | None:
    """It stands in the first line, as often in most others, and leaves no usual separator."""
    for mark in dict.fromkeys(RARE_SEPARATOR.findall(lines[0] if lines else "")):
        regular = sum(line.count(mark) == lines[0].count(mark) for line in lines)
        rest = lines[0].replace(mark, "")
        is_alone = not any(other in rest for other in usual) and set(mark) - set(",;")
        if mark == mark[::-1] and is_alone and regular >= 0.8 * len(lines) > 1:
            return mark
    return None


def _is_in_most(mark: str, lines: list[str]) -> bool:
    return 2 * sum(mark in line for line in lines) >= len(lines)


def _is_aligned(lines: list[str], name: str) -> bool:
    """A single column of names or times has spaces too, but seldom as many in every line."""
    body = lines[1:] or lines
    [(fields, count)] = Counter(len(line.split()) for line in body).most_common(1)
    if any("  " in line.strip() for line in lines) and len(lines[0].split()) > 1:
        return fields > 1 and count >= 0.8 * len(body)
    least = 3 if re.search(r"\.[ct]sv\b", name, re.I) else 2
    return len(lines[0].split()) == fields >= least and count >= 0.8 * len(body)


def _absent_separator(sample: str) -> str:
    """A single column may hold the odd comma."""
    return "," if "," not in sample else UNUSED
