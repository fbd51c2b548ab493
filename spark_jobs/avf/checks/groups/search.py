"""Which columns are keys, and which others each one determines."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avf.checks import Check
from avf.checks.groups.disagreement import Disagreement
from avf.checks.groups.evidence import SMALL_KEY, weigh
from avf.checks.groups.pairs import MOST_PAIRS, Dependency, add_pairs, count_pairs
from avf.counting.roles import HEAD_ROWS, Kind
from avf.table.chunks import Chunk, TableChunk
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
    if complete or rows is None:
        return list(_borne_out([sample], kinds, clean, complete).values())
    # A thin sample seldom has two lines of one basket, so the first rows are searched too.
    head = TableChunk(rows.head(HEAD_ROWS))
    rules = _needed(list(_borne_out([sample, head], kinds, clean, complete=True)), sample)
    counted = _count_all(rules, rows)
    checks = []
    for rule in rules:
        pairs = counted.get(rule) or count_pairs(sample, rule.key, rule.column)
        if clean or _have_exceptions(pairs):
            checks.append(weigh(rule, pairs, sample, clean, complete=rule in counted))
    return [check for check in checks if check]


def _borne_out(
    samples: list[Chunk], kinds: dict[str, Kind], clean: bool, complete: bool
) -> dict[Dependency, Disagreement]:
    """Each key is judged in the first of the samples where it repeats."""
    names = sorted(kinds, key=lambda name: kinds[name] != "text")[:MOST_COLUMNS]
    keys = [name for name in names if _may_be_key(samples[0], name, kinds[name])]
    # When a thing happened is no property of a key.
    columns = [name for name in names if kinds[name] != "time"]
    chosen: dict[Dependency, Disagreement] = {}
    for sample in samples:
        # Shuffled, as neighbouring rows agree more often than any two do.
        shuffled = np.random.RandomState(0).permutation(sample.count)
        twos = {key: _rows_of_one_key(_codes(sample, key), shuffled) for key in keys}
        keys = [key for key in keys if len(twos[key][0]) < MIN_COMPARED]
        twos = {key: rows for key, rows in twos.items() if key not in keys}
        for rule in _candidates(sample, twos, columns, kinds)[: 3 * MOST_RULES]:
            others = sum(known.column == rule.column for known in chosen)
            if others < KEYS_PER_COLUMN and len(chosen) < MOST_RULES:
                pairs = count_pairs(sample, rule.key, rule.column)
                if check := weigh(rule, pairs, sample, clean, complete):
                    chosen[rule] = check
    return chosen


def fit_new_keys(checks: Sequence[Check], rows: Rows) -> list[Disagreement]:
    """A baseline's rules, for the keys that it lacks: today's orders are judged by today's rows."""
    known = {check.rule: check.keys for check in checks if isinstance(check, Disagreement)}
    found = []
    for rule, pairs in _count_all(list(known), rows).items():
        new = pairs.filter(pc.invert(pc.is_in(pairs["key"], known[rule])))
        if _have_exceptions(new):
            found.append(weigh(rule, new, None, clean=False, complete=True))
    return [check for check in found if check]


def _needed(rules: list[Dependency], sample: Chunk) -> list[Dependency]:
    """Counting is slow, so a key of many values is dropped where one of few covers every row."""

    def covers(rule: Dependency) -> bool:
        sizes = np.bincount(_codes(sample, rule.key))[1:]
        return bool(sizes[sizes >= SMALL_KEY].sum() >= 0.999 * sample.count)

    covering = [rule for rule in rules if covers(rule)]
    covered = {rule.column for rule in covering}
    return [rule for rule in rules if rule in covering or rule.column not in covered]


def _have_exceptions(pairs: pa.Table) -> bool:
    return bool(pc.count_distinct(pairs["key"]).as_py() < len(pairs))


def _count_all(rules: list[Dependency], rows: Rows) -> dict[Dependency, pa.Table]:
    """The pairs of each rule that does not have too many."""
    tables = rows.fold(partial(_count, rules), _add, "Counting pairs") if rules else []
    counted = zip(rules, tables, strict=True)
    return {rule: pairs for rule, pairs in counted if pairs and len(pairs) <= MOST_PAIRS}


def _candidates(
    sample: Chunk,
    twos: dict[str, tuple[np.ndarray, np.ndarray]],
    columns: list[str],
    kinds: dict[str, Kind],
) -> list[Dependency]:
    """Surest first. `twos` has, for each key, the rows to compare."""
    if not twos or not columns:
        return []
    codes = np.column_stack([_codes(sample, name) for name in columns])
    found = []
    for key, (first, second) in twos.items():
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
    return [count_pairs(chunk, rule.key, rule.column) for rule in rules]


def _add(parts: list[list[pa.Table | None]]) -> list[pa.Table | None]:
    return [add_pairs(list(tables)) for tables in zip(*parts, strict=True)]
