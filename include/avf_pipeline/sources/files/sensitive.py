"""Which columns are masked: those that `sensitive` names, and all that may hold their values."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avf.counting.roles import user_columns
from avf.options import STRAY_PREFIX
from avf.table.chunks import Chunk
from avf.table.rows import Rows
from avf.table.values import is_text

COPY_NUMBER = re.compile(r"[_. (]+\d+[_)]*$")
"""What this reader, pandas and spreadsheets add to a repeated name."""
JSON_KEY = re.compile(r'"((?:[^"\\]|\\.)*)"\s*:')


def named_columns(names: Iterable[str], secret: str) -> list[str]:
    """The columns that are `secret` in any spelling, or a copy, a field or a parent of it."""
    wanted = _letters(secret)
    parents = {_letters(secret[:end]) for end, mark in enumerate(secret) if mark == "."}
    return [name for name in names if wanted in _spellings(name) or _letters(name) in parents]


def sensitive_columns(
    headers: Collection[Sequence[str]], secrets: Iterable[str]
) -> tuple[list[str], list[str]]:
    """The columns of some files that are named, and those that may be one under a new name."""
    names = list(dict.fromkeys(name for header in headers for name in header))
    named, renamed = set(), set()
    for secret in secrets:
        found = set(named_columns(names, secret))
        named |= found
        beside = {name for header in headers if found.intersection(header) for name in header}
        renamed |= set(names) - beside
    return [n for n in names if n in named], [n for n in names if n in renamed - named]


def holding_fields(chunk: Chunk, secrets: Sequence[str]) -> set[str]:
    """The columns of JSON text, such as lists of objects, in which a sensitive field occurs."""
    found = set()
    for field in chunk.schema:
        if not is_text(field.type):
            continue
        name, values = field.name.removeprefix(STRAY_PREFIX), chunk.column(field.name)
        values = values.dictionary if pa.types.is_dictionary(values.type) else values
        documents = values.filter(pc.match_substring_regex(values, r'(?s)^\s*[\[{].*"\s*:'))
        keys = {key for text in documents.to_pylist() for key in JSON_KEY.findall(text)}
        if any(named_columns(keys, secret.rpartition(".")[2]) for secret in secrets):
            found.add(name)
    return found


def found_in_cells(rows: Rows, secrets: Sequence[str], by_row: bool) -> tuple[set[str], set[str]]:
    """The columns that hold a sensitive field, and those that may be one under a new name.

    With `by_row`, each row names its own fields, as in JSON. A field is then suspect if it only
    occurs in rows that lack a sensitive one, where most other rows have that.
    """
    names = user_columns(rows.schema)
    groups = [named_columns(names, secret) for secret in secrets] if by_row else []
    holding, counts = rows.fold(partial(_count, names, secrets, groups), _merge, "Masking")
    filled, renamed = counts[0], set()
    for together, having in zip(counts[1:, :-1], counts[1:, -1], strict=True):
        apart = (together == 0) & (filled[:-1] > 0) & (2 * having >= rows.count - filled[:-1])
        renamed |= {names[place] for place in np.flatnonzero(apart)}
    return holding, renamed


def _count(
    names: list[str], secrets: Sequence[str], groups: list[list[str]], chunk: Chunk
) -> tuple[set[str], np.ndarray]:
    """Of all rows and of those with each group, how many have each column, and how many are."""
    chosen = [np.ones(chunk.count, bool)]
    for group in groups:
        filled = [np.asarray(chunk.column(name).is_valid()) for name in group]
        chosen.append(chosen[0] & np.any(filled, axis=0))
    counts = np.zeros((len(chosen), len(names) + 1), np.int64)
    counts[:, -1] = np.sum(chosen, axis=1)
    for place, name in enumerate(names if groups else ()):
        has_value = np.asarray(chunk.column(name).is_valid())
        counts[:, place] = [np.count_nonzero(has_value & rows) for rows in chosen]
    return holding_fields(chunk, secrets), counts


def _merge(parts: list[tuple[set[str], np.ndarray]]) -> tuple[set[str], np.ndarray]:
    found, counts = zip(*parts, strict=True)
    return set().union(*found), np.sum(counts, axis=0)


def _spellings(name: str) -> set[str]:
    """Of each run of the dotted name's parts, with and without the number of a copy."""
    parts = name.split(".")
    runs = [".".join(parts[i:j]) for j in range(1, len(parts) + 1) for i in range(j)]
    return {_letters(text) for run in runs for text in (run, COPY_NUMBER.sub("", run))}


def _letters(name: str) -> str:
    """`E-mail`, `e_mail` and `email` are one name, with or without accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold())) or name
