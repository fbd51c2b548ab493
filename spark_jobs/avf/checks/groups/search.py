"""Which columns are keys, and which others each one determines."""

from collections import Counter
from functools import partial

import numpy as np
import pyarrow as pa

from avf.checks.groups.disagreement import Disagreement
from avf.checks.groups.evidence import Dependency, weigh
from avf.checks.groups.pairs import add_pairs, count_pairs
from avf.counting.roles import Kind
from avf.table.chunks import Chunk
from avf.table.rows import Rows

MOST_COLUMNS = 64
MOST_RULES = 32
KEYS_PER_COLUMN = 2
COMPARED = 1024
"""How many times two rows of one key are compared."""
MIN_COMPARED = 20
MOST_DIFFERING = 0.3
DISAGREEMENT = 0.4
"""Two rows of one key differ at most this fraction as often as rows of two keys do."""
VARIED = 0.8
MIN_NUMERIC_KEYS = 10


def fit_groups(
    sample: Chunk, kinds: dict[str, Kind], clean: bool, complete: bool, rows: Rows | None
) -> list[Disagreement]:
    """Given the rows that were sampled, the pairs are counted again over all of them."""
    recount = rows if not complete else None
    chosen: dict[Dependency, Disagreement] = {}
    keys_of: Counter[str] = Counter()
    for rule in _candidates(sample, kinds)[: 3 * MOST_RULES]:
        if keys_of[rule.column] < KEYS_PER_COLUMN and len(chosen) < MOST_RULES:
            pairs = add_pairs([count_pairs(sample, rule.key, rule.column)])
            if check := weigh(rule, pairs, sample, clean, complete or bool(recount)):
                chosen[rule] = check
                keys_of[rule.column] += 1
    checks: list[Disagreement | None] = list(chosen.values())
    if chosen and recount:
        tables = recount.fold(partial(_count, list(chosen)), _add, "Counting pairs")
        for at, (rule, pairs) in enumerate(zip(chosen, tables, strict=True)):
            if pairs is not None:
                checks[at] = weigh(rule, pairs, sample, clean, complete=True)
    return [check for check in checks if check and len(check.keys)]


def _candidates(sample: Chunk, kinds: dict[str, Kind]) -> list[Dependency]:
    """Surest first."""
    names = sorted(kinds, key=lambda name: kinds[name] != "text")[:MOST_COLUMNS]
    # Shuffled, as neighbouring rows agree more often than any two do.
    shuffled = np.random.RandomState(0).permutation(sample.count)
    keys = [name for name in names if _may_be_key(sample, name, kinds[name])]
    # When a thing happened is no property of a key.
    columns = [name for name in names if kinds[name] != "time"]
    if not keys or not columns:
        return []
    codes = np.column_stack([_codes(sample, name) for name in columns])
    found = []
    for key in keys:
        first, second = _rows_of_one_key(_codes(sample, key), shuffled)
        if len(first) < MIN_COMPARED:
            continue
        one, other = codes[first], codes[second]
        within, compared = _differing(one, other)
        between, _ = _differing(one, other[np.random.RandomState(0).permutation(len(other))])
        limit = np.minimum(MOST_DIFFERING, DISAGREEMENT * between)
        for at in np.flatnonzero((within <= limit) & (between > 0.02) & (compared >= MIN_COMPARED)):
            column, varied = columns[at], bool(between[at] >= VARIED)
            # A measure goes with a few classes by degree, as wind speed does with kinds of storm.
            if column != key and (varied or kinds[key] != "number"):
                rule = Dependency(key, column, kinds[key], kinds[column], varied)
                found.append((-rule.texts, within[at] / between[at], key, column, rule))
    return [rule for *_, rule in sorted(found)]


def _may_be_key(sample: Chunk, name: str, kind: Kind) -> bool:
    if kind != "number":
        return True
    numbers = sample.numbers(name)[:: sample.count // 4096 + 1]
    numbers = numbers[np.isfinite(numbers)]
    return bool((numbers == np.floor(numbers)).all()) and (
        len(np.unique(numbers)) >= MIN_NUMERIC_KEYS
    )


def _codes(sample: Chunk, name: str) -> np.ndarray:
    """With 0 for missing."""
    levels = sample.levels(name)
    codes = np.arange(1, len(levels.values) + 1, dtype=np.min_scalar_type(len(levels.values)))
    codes[np.asarray(levels.values.is_null(nan_is_null=True))] = 0
    return codes.take(levels.codes)


def _rows_of_one_key(keys: np.ndarray, shuffled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows in twos. The keys take turns, so that a large one is no more evidence than a small."""
    order = shuffled[np.argsort(keys[shuffled], kind="stable")]
    ordered = keys[order]
    sizes = np.bincount(ordered)
    turn = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    later = np.flatnonzero((turn > 0) & (turn <= COMPARED // 4) & (ordered > 0))
    later = later[np.argsort(turn[later].astype(np.uint16), kind="stable")[:COMPARED]]
    return order[later - 1], order[later]


def _differing(one: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each column, the share that differ where both are filled, and how many both are."""
    filled = (one > 0) & (other > 0)
    compared = filled.sum(axis=0)
    return ((one != other) & filled).sum(axis=0) / np.maximum(compared, 1), compared


def _count(rules: list[Dependency], chunk: Chunk) -> list[pa.Table | None]:
    return [add_pairs([count_pairs(chunk, rule.key, rule.column)]) for rule in rules]


def _add(parts: list[list[pa.Table | None]]) -> list[pa.Table | None]:
    return [add_pairs(list(tables)) for tables in zip(*parts, strict=True)]
