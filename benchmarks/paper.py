"""Table 2 of Hashmi and Ahmad's paper, from the four UCI files: `python -m benchmarks.paper DIR`.

The paper does not state its protocols. These are inferred from its figures.
"""

import random
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from avf.options import Options
from avf.results import Metrics
from avf.table.engine import Threads
from avf_pipeline.cli.scan import Scan
from avf_pipeline.settings.read import ReadSettings


@dataclass(frozen=True)
class Protocol:
    normal: list[list[str]]
    outliers: list[list[str]]
    categorical: bool = True


def breast_cancer(folder: Path, seed: int | None = None) -> Protocol:
    """The complete benign rows, and the last 39 complete malignant ones or a random 39."""
    rows = [row[1:] for row in _rows(folder / "breast-cancer-wisconsin.data") if "?" not in row]
    benign, malignant = _split(rows, -1, {"4"})
    chosen = malignant[-39:] if seed is None else random.Random(seed).sample(malignant, 39)
    return Protocol(benign, chosen)


def lymphography(folder: Path) -> Protocol:
    return Protocol(*_split(_rows(folder / "lymphography.data"), 0, {"1", "4"}))


def post_operative(folder: Path) -> Protocol:
    return Protocol(*_split(_rows(folder / "post-operative.data"), -1, {"I", "S"}))


def page_blocks(folder: Path, seed: int) -> Protocol:
    text, others = _split(_rows(folder / "page-blocks.data"), -1, {"2", "3", "4", "5"})
    return Protocol(text, random.Random(seed).sample(others, 140), categorical=False)


def scan(protocol: Protocol) -> Metrics:
    """With k set to the number of outliers. They come last, so a tie never favours them."""
    rows = [[*row, "0"] for row in protocol.normal] + [[*row, "1"] for row in protocol.outliers]
    header = [*(f"a{number}" for number in range(len(rows[0]) - 1)), "label"]
    categorical = ("all",) if protocol.categorical else ()
    options = Options("avf", len(protocol.outliers), categorical=categorical, label="label")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "rows.csv")
        file.write_text("".join(",".join(row) + "\n" for row in [header, *rows]))
        metrics = Scan([str(file)], [], folder, ReadSettings(), options).run(Threads()).metrics
    assert metrics is not None
    return metrics


def _rows(file: Path) -> list[list[str]]:
    return [
        line.replace(",", " ").split() for line in file.read_text().splitlines() if line.strip()
    ]


def _split(rows: list[list[str]], at: int, odd: set[str]) -> tuple[list, list]:
    normal, outliers = [], []
    for row in rows:
        (outliers if row.pop(at) in odd else normal).append(row)
    return normal, outliers


def main(folder: Path) -> None:
    print("Normal rows are the positive class here, as in the paper.")
    for protocol in (breast_cancer, lymphography, post_operative):
        m = scan(protocol(folder))
        print(
            f"{protocol.__name__}: {m.true_positives} of {m.k}, sensitivity {m.specificity:.2%}, "
            f"specificity {m.sensitivity:.2%}, accuracy {m.accuracy:.2%}"
        )
    for subsets in (breast_cancer, page_blocks):
        found = [scan(subsets(folder, seed)).true_positives for seed in range(30)]
        spread = f"{min(found)} to {max(found)}, median {statistics.median(found):g}"
        print(f"{subsets.__name__}, 30 random subsets: {spread}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
