"""Faults to plant in a table. Each says which cells it changed."""

import string
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from avf.checks.shapes import shapes

Random = np.random.Generator
Planted = tuple[pa.Table, set[tuple[int, str]]]
"""The faulty table, and the row and column of each fault."""
Cells = dict[str, list[Any]]
Change = Callable[[Cells, int, Any], dict[str, Any] | None]
"""The new cells of one row, the faulty one first; None where the row does not suit."""

PLANTED = 0.004
"""Of the rows."""
DIRTY = 0.03
"""Of the cells of every column."""


def typos(table: pa.Table, columns: Sequence[str], random: Random) -> Planted:
    """One edit that makes a value which the column lacks."""
    seen = {name: set(table[name].unique().to_pylist()) for name in columns}

    def change(cells: Cells, row: int, name: str) -> dict[str, Any] | None:
        value = cells[name][row] and _typo(cells[name][row], random)
        return {name: value} if value and value not in seen[name] else None

    return _plant(table, columns, change, random)


def hundredfold(table: pa.Table, columns: Sequence[str], random: Random) -> Planted:
    """Where that takes the number out of its column's range."""
    ends = {name: table[name].drop_null().to_numpy() for name in columns}
    ends = {name: (min(0, numbers.min()), numbers.max()) for name, numbers in ends.items()}

    def change(cells: Cells, row: int, name: str) -> dict[str, Any] | None:
        value, (low, high) = (cells[name][row] or 0) * 100, ends[name]
        return None if low <= value <= high else {name: value}

    return _plant(table, columns, change, random)


def mismatches(table: pa.Table, pairs: Sequence[tuple[str, str]], random: Random) -> Planted:
    """Another row's value, where the key has ten rows and never that value."""
    lists = {name: table[name].to_pylist() for pair in pairs for name in pair}
    sizes = {key: Counter(filter(None, lists[key])) for key, _ in pairs}
    together = {pair: set(zip(*map(lists.get, pair), strict=True)) for pair in pairs}

    def change(cells: Cells, row: int, pair: tuple[str, str]) -> dict[str, Any] | None:
        key, value = cells[pair[0]][row], lists[pair[1]][random.integers(len(table))]
        new = value and sizes[pair[0]][key] >= 10 and (key, value) not in together[pair]
        return {pair[1]: value} if new else None

    return _plant(table, pairs, change, random)


def formats(table: pa.Table, columns: Sequence[str], random: Random) -> Planted:
    """A text written another way, with a shape that its column lacks."""
    seen = {name: set(shapes(table[name].unique()).to_pylist()) for name in columns}

    def change(cells: Cells, row: int, name: str) -> dict[str, Any] | None:
        value = cells[name][row] and _reformatted(cells[name][row], random)
        new = value and shapes(pa.array([value]))[0].as_py() not in seen[name]
        return {name: value} if new and value != cells[name][row] else None

    return _plant(table, columns, change, random)


def wrong_results(table: pa.Table, columns: Sequence[str], random: Random) -> Planted:
    """A number that is 10% to 100% too large, or as much too small."""

    def change(cells: Cells, row: int, name: str) -> dict[str, Any] | None:
        old = cells[name][row] or 0
        value = old * random.uniform(1.1, 2) ** random.choice([-1, 1])
        value = round(value) if isinstance(old, int) else round(value, 2)
        return {name: value} if value != old else None

    return _plant(table, columns, change, random)


def swaps(table: pa.Table, pairs: Sequence[tuple[str, str]], random: Random) -> Planted:
    """A start and its end, or a low and its high, in each other's place."""

    def change(cells: Cells, row: int, pair: tuple[str, str]) -> dict[str, Any] | None:
        low, high = (cells[name][row] for name in pair)
        differ = low is not None and high is not None and low < high
        return {pair[1]: low, pair[0]: high} if differ else None

    return _plant(table, pairs, change, random)


def dirt(table: pa.Table, _columns: Sequence[str], random: Random) -> Planted:
    """In every column, another row's value; or, for half of the texts, a typo."""
    changed, planted = {}, set()
    for name in table.column_names:
        old = table[name].to_pylist()
        new = list(old)
        for row in np.flatnonzero(random.random(len(old)) < DIRTY).tolist():
            if isinstance(old[row], str) and random.random() < 0.5:
                new[row] = _typo(old[row], random) or old[row]
            elif old[row] is not None:
                others = (old[other] for other in random.integers(len(old), size=50))
                new[row] = next((v for v in others if v not in (None, old[row])), old[row])
            if new[row] != old[row]:
                planted.add((row, name))
        changed[name] = pa.array(new, table[name].type)
    return pa.table(changed), planted


def _plant(table: pa.Table, targets: Sequence[Any], change: Change, random: Random) -> Planted:
    """The targets, each a column or a pair of them, take turns."""
    names = {str(name) for target in targets for name in np.atleast_1d(target)}
    cells = {name: table[name].to_pylist() for name in names}
    planted: set[tuple[int, str]] = set()
    for row in random.permutation(len(table)).tolist():
        if len(planted) >= PLANTED * len(table):
            break
        if new := change(cells, row, targets[row % len(targets)]):
            planted.add((row, next(iter(new))))
            for name, value in new.items():
                cells[name][row] = value
    changed = {name: pa.array(cells[name], table[name].type) for name in names}
    return pa.table({name: changed.get(name, table[name]) for name in table.column_names}), planted


def _typo(text: str, random: Random) -> str:
    at, letter = int(random.integers(len(text))), string.ascii_lowercase[random.integers(26)]
    swapped = text[:at] + text[at + 1 : at + 2] + text[at] + text[at + 2 :]
    edits = [text[:at] + letter + text[at:], text[:at] + letter + text[at + 1 :], swapped]
    return [*edits, text[:at] + text[at + 1 :]][random.integers(4)].strip()


def _reformatted(text: str, random: Random) -> str:
    at = int(random.integers(1, max(2, len(text))))
    ways = [text.swapcase(), f"{text[:at]} {text[at:]}", f"#{text}", f"{text};", f"'{text}'", "n/a"]
    if "@" in text:
        ways += [text.replace("@", other) for other in (" at ", "", "@@")]
        ways += [text.rpartition(".")[0], text.replace(".", ",")]
    else:
        ways += [f"{text[:at]}-{text[at:]}", text.replace("0", "O"), f"{text}.0"]
    return ways[random.integers(len(ways))]
