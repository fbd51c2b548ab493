"""Recall of faults planted in real tables: `python -m benchmarks.findings [DATA_FOLDER]`.

Each table is scanned alone, and its second half against its first, shuffled, as a baseline.
"""

import string
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from avf.options import Options
from avf.table.rows import Rows
from avf_pipeline.analysis import analyse
from benchmarks.tables import SHARED_DATA, flights

PLANTED = 0.004
"""Of the rows, for each of the three kinds."""
TARGETS = {
    "flights": (
        ["carrier", "origin", "dest"],
        ["distance", "air_time", "dep_delay"],
        [("tailnum", "carrier"), ("sched_dep_time", "hour")],
    ),
    "taxis": (
        ["color", "payment", "pickup_zone", "dropoff_borough"],
        ["distance", "fare", "tip", "total"],
        [("pickup_zone", "pickup_borough"), ("dropoff_zone", "dropoff_borough")],
    ),
    "kddcup": (
        ["protocol_type", "service", "flag"],
        ["count", "dst_host_count", "src_bytes"],
        [("service", "protocol_type")],
    ),
}
Random = np.random.Generator


def typo(text: str, random: Random) -> str:
    at, letter = int(random.integers(len(text))), str(random.choice(list(string.ascii_lowercase)))
    swapped = text[:at] + text[at + 1 : at + 2] + text[at] + text[at + 2 :]
    edits = [text[:at] + letter + text[at:], text[:at] + letter + text[at + 1 :], swapped]
    return str(random.choice([*edits, text[:at] + text[at + 1 :]]))


def plant(table: pa.Table, name: str, random: Random) -> tuple[pa.Table, dict[str, set[int]]]:
    texts, numbers, pairs = TARGETS[name]
    used = {*texts, *numbers, *(column for pair in pairs for column in pair)}
    cells = {column: table[column].to_pylist() for column in used}
    seen = {column: Counter(filter(None, cells[column])) for column in used}
    together = {pair: set(zip(*(cells[column] for column in pair), strict=True)) for pair in pairs}

    def misspell(row: int) -> tuple[str, object]:
        column = texts[row % len(texts)]
        value = cells[column][row] and typo(cells[column][row], random).strip()
        return column, None if value in seen[column] else value

    ends = {column: (min(0, *seen[column]), max(seen[column])) for column in numbers}

    def multiply(row: int) -> tuple[str, object]:
        column = numbers[row % len(numbers)]
        value, (low, high) = (cells[column][row] or 0) * 100, ends[column]
        return column, None if low <= value <= high else value

    def mismatch(row: int) -> tuple[str, object]:
        first, second = pair = pairs[row % len(pairs)]
        value = cells[second][random.integers(len(table))]
        common = seen[first][cells[first][row]] >= 10
        return second, value if common and (cells[first][row], value) not in together[
            pair
        ] else None

    faults: dict[str, Callable] = {"typos": misspell, "x100": multiply, "pairs": mismatch}
    planted: dict[str, set[int]] = {kind: set() for kind in faults}
    rows = iter(random.permutation(len(table)).tolist())
    for kind, fault in faults.items():
        while len(planted[kind]) < PLANTED * len(table):
            column, value = fault(row := next(rows))
            if value:
                cells[column][row] = value
                planted[kind].add(row)
    return pa.table({c: cells.get(c, table[c]) for c in table.column_names}), planted


def flagged(table: pa.Table, baseline: pa.Table | None) -> set[int]:
    others = Rows.from_table(baseline) if baseline else None
    with tempfile.TemporaryDirectory() as out:
        # KDD Cup's `attack` is its label, which is never scored.
        options = Options("avf", ignore=tuple({"attack"} & {*table.column_names}))
        analysis = analyse(Rows.from_table(table), options, out, baseline=others)
        return set(csv.read_csv(analysis.files["findings"])["avf_row"].to_pylist())


def trial(name: str, table: pa.Table, against: str, seed: int) -> list[float]:
    """Each kind's recall, and then the share of clean rows flagged."""
    random, baseline = np.random.default_rng(seed), None
    if against != "itself":
        shuffled = table.take(random.permutation(len(table)))
        table, baseline = shuffled[len(table) // 2 :], shuffled[: len(table) // 2]
    faulty, planted = plant(table, name, random)
    found, bad = flagged(faulty, baseline), set().union(*planted.values())
    recalls = [len(found & rows) / len(rows) for rows in planted.values()]
    return [*recalls, len(found - bad) / (len(table) - len(bad))]


def main(folder: Path) -> None:
    tables = {
        "flights": flights(),
        "taxis": pq.read_table(folder / "taxis.parquet"),
        "kddcup": pq.read_table(folder / "large" / "kddcup99_10pct.parquet"),
    }
    print(
        "| Table | Against | Typos | ×100 | Pairs | Clean rows flagged |\n|---|---|---|---|---|---|"
    )
    for name, table in tables.items():
        for against in ("itself", "a baseline"):
            # A small table has few faults, so it is planted several times over.
            seeds = range(max(1, 100_000 // len(table)))
            *recalls, clean = np.mean([trial(name, table, against, seed) for seed in seeds], axis=0)
            figures = " | ".join(f"{recall:.2f}" for recall in recalls)
            print(f"| {name} | {against} | {figures} | {clean:.2%} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else SHARED_DATA)
