"""Findings on untouched days of real feeds: `python -m benchmarks.findings.quiet [DATA_FOLDER]`."""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.findings.checking import flagged
from benchmarks.findings.tables import TABLES
from benchmarks.tables import SHARED_DATA

FEEDS = {
    "flights": "time_hour",
    "retail": "InvoiceDate",
    "counties": "date",
    "weather": "time_hour",
}
DAYS = 12
HISTORY = 14


def main(folder: Path) -> None:
    print("| Feed | Rows a day | Against | Days with findings | Rows flagged: median | most |")
    print("|---" * 6 + "|")
    for name, column in FEEDS.items():
        table = TABLES[name].load(folder)
        of_row = table[column].cast(pa.date32(), safe=False).cast(pa.int32()).to_numpy()
        every = np.unique(of_row)[HISTORY:-1]
        days = every[np.linspace(0, len(every) - 1, DAYS).astype(int)]
        size = np.median([np.count_nonzero(of_row == day) for day in days])
        for against in ("itself", f"{HISTORY} days"):
            counts = []
            for day in days:
                before = table.filter((of_row < day) & (of_row >= day - HISTORY))
                cells = flagged(
                    table.filter(of_row == day), None if against == "itself" else before
                )
                counts.append(len({row for row, _ in cells}))
            figures = (
                f"{np.count_nonzero(counts)} of {DAYS} | {np.median(counts):g} | {max(counts)}"
            )
            print(f"| {name} | {size:,.0f} | {against} | {figures} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else SHARED_DATA)
