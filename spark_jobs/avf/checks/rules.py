"""Which pairs of columns are worth checking."""

from functools import partial

import numpy as np

from avf.checks.pairs import BrokenPair
from avf.counting.features import Encoded, Feature
from avf.table.chunks import Chunk
from avf.table.rows import Rows

MOST_COLUMNS = 64
MOST_RULES = 12
SEARCH_ROWS = 1 << 13
DISAGREEMENT = 0.25
"""Rows that agree on the first column differ on the second at most this fraction as often as any
two rows do."""
NAMED_BUDGET = {True: 0.004, False: 0.012}
"""The share of a baseline, clean or not, that rules between columns of names may flag in all."""
NUMERIC_BUDGET = 0.002
"""And the rules on numbers, which often go together by degree and not by rule."""


def fit_pairs(sample: Encoded, clean: bool, rows: Rows | None) -> list[BrokenPair]:
    """Given the rows that were sampled, the pairs are counted over all of them."""
    features = sample.features
    budgets = {True: NAMED_BUDGET[clean] * sample.count, False: NUMERIC_BUDGET * sample.count}
    flagged = np.zeros(sample.count, bool)
    rules: list[BrokenPair] = []
    for named, first, second in _candidates(sample):
        if len(rules) < MOST_RULES and (
            rule := BrokenPair.uncounted(features, first, second, clean)
        ):
            rule = rule.counted(rule.count(sample))
            found = rule.find(sample, in_sample=True)
            added = np.count_nonzero(~flagged[found])
            if added <= max(2, budgets[named]):
                budgets[named] -= added
                flagged[found] = True
                rules.append(rule)
    if rules and rows and rows.count > sample.count:
        tables = rows.fold(partial(_count, rules, features), _add, "Counting pairs")
        return [rule.counted(table) for rule, table in zip(rules, tables, strict=True)]
    return rules


def _candidates(sample: Encoded) -> list[tuple[bool, int, int]]:
    """Whether both hold names, and two features of which the first nearly determines the second."""
    features = sample.features
    varied = [i for i, f in enumerate(features) if f.counts.max() < f.rows and f.size < 1 << 16]
    varied = sorted(varied, key=lambda index: features[index].bins is not None)[:MOST_COLUMNS]
    if all(features[index].bins for index in varied):
        return []
    # Shuffled, as neighbouring rows agree more often than any two do.
    chosen = np.random.RandomState(0).permutation(sample.count)[:SEARCH_ROWS]
    codes = np.array([sample.coded(index).at(chosen) for index in varied], np.uint16)
    by_chance = np.array([1 - np.sum((np.bincount(line) / len(line)) ** 2) for line in codes])
    by_row = np.ascontiguousarray(codes.T)

    found = []
    for line, first in zip(codes, varied, strict=True):
        if features[first].bins:
            continue
        order = np.argsort(line, kind="stable")
        ordered = line[order]
        alike = (ordered[1:] == ordered[:-1]) & (ordered[1:] < features[first].missing)
        if np.count_nonzero(alike) < 30:
            continue
        neighbours = by_row.take(order, axis=0)
        differ = (neighbours[1:] != neighbours[:-1])[alike].sum(axis=0, dtype=np.uint16)
        ratios = differ / np.count_nonzero(alike) / by_chance.clip(1e-9)
        for other in np.flatnonzero((ratios <= DISAGREEMENT) & (by_chance > 0.05)):
            if (second := varied[other]) != first:
                named = features[first].kind == features[second].kind == "text"
                found.append((not named, ratios[other], first, second))
    surest = sorted(found)[: 3 * MOST_RULES]
    return [(not numeric, first, second) for numeric, _, first, second in surest]


def _count(rules: list[BrokenPair], features: list[Feature], chunk: Chunk) -> list[np.ndarray]:
    rows = Encoded(features, chunk)
    return [rule.count(rows) for rule in rules]


def _add(parts: list[list[np.ndarray]]) -> list[np.ndarray]:
    return [np.sum(tables, axis=0) for tables in zip(*parts, strict=True)]
