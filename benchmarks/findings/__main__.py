"""Recall of planted faults: `python -m benchmarks.findings [DATA_FOLDER [TABLE ...]]`.

Each table is scanned alone, and its second half against its first, shuffled, as a baseline.
"""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.findings import faults
from benchmarks.findings.checking import flagged
from benchmarks.findings.tables import TABLES
from benchmarks.tables import SHARED_DATA

FAULTS: dict[str, Callable[..., faults.Planted]] = {
    "typo": faults.typos,
    "×100": faults.hundredfold,
    "pair": faults.mismatches,
    "format": faults.formats,
    "formula": faults.wrong_results,
    "order": faults.swaps,
    "3% dirty": faults.dirt,
}


def trial(table: pa.Table, fault: str, targets: Sequence[Any], alone: bool, seed: int) -> list[int]:
    """The faults found and planted, and the untouched rows flagged and in all."""
    random, baseline = np.random.default_rng(seed), None
    if not alone:
        shuffled = table.take(random.permutation(len(table)))
        table, baseline = shuffled[len(table) // 2 :], shuffled[: len(table) // 2]
    faulty, planted = FAULTS[fault](table, targets, random)
    cells = flagged(faulty, baseline)
    rows, touched = {row for row, _ in cells}, {row for row, _ in planted}
    if fault == "3% dirty":
        # A row may have several faults, so the finding must name the very cell.
        sought = {cell for cell in planted if cell[1] in targets}
        found = [len(sought & cells), len(sought)]
    else:
        found = [len(touched & rows), len(touched)]
    return [*found, len(rows - touched), len(table) - len(touched)]


def main(folder: Path, names: Sequence[str]) -> None:
    print(f"| Table | Against | {' | '.join(FAULTS)} | Untouched rows flagged |")
    print("|---" * (len(FAULTS) + 3) + "|")
    for name in names or TABLES:
        table, targets = TABLES[name].load(folder), TABLES[name].targets
        # A small table has few faults, so it is planted several times over.
        seeds = range(min(10, max(1, 50_000 // len(table))))
        for against, alone in {"itself": True, "a baseline": False}.items():
            recalls, worst = dict.fromkeys(FAULTS, ""), 0.0
            for fault, columns in targets.items():
                trials = [trial(table, fault, columns, alone, seed) for seed in seeds]
                found, planted, wrongly, untouched = np.sum(trials, axis=0)
                recalls[fault], worst = f"{found / planted:.2f}", max(worst, wrongly / untouched)
            print(f"| {name} | {against} | {' | '.join(recalls.values())} | {worst:.2%} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else SHARED_DATA, sys.argv[2:])
