"""Ingest beside a bare PyArrow conversion, and how it grows with ten times the input.

python -m benchmarks.ingest [--rows 4000000] [--only peers|growth]
"""

import argparse
import json
import multiprocessing
import resource
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq

from avf.engine import Threads
from avf_pipeline.generate import generate, write
from avf_pipeline.reading.convert import SourceFile, convert
from avf_pipeline.reading.find import find_files
from avf_pipeline.reading.settings import ReadSettings


class Cost(NamedTuple):
    rows: int
    seconds: float
    cpu_seconds: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.cpu_seconds:.1f} s CPU, {self.peak_mb:,.0f} MB"


def by_ingest(source: Path, out: Path) -> int:
    files = [SourceFile(file.uri, file.uri) for file in find_files(str(source))]
    return convert(files, str(out), ReadSettings(), Threads()).received


def by_pyarrow(source: Path, out: Path) -> int:
    read = pyarrow.json.read_json if source.suffix == ".jsonl" else pyarrow.csv.read_csv
    table = read(source)
    pq.write_table(table, out / "all.parquet")
    return len(table)


def measure(way: Callable[[Path, Path], int], source: Path) -> Cost:
    """In a fresh process, so that the peak is this conversion's own. Imports are not timed."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as process:
        return process.submit(_timed, way, source).result()


def compare(source: Path) -> tuple[Cost, Cost]:
    """What ingest and PyArrow alone take to turn one file into Parquet."""
    ours, theirs = measure(by_ingest, source), measure(by_pyarrow, source)
    assert ours.rows == theirs.rows
    return ours, theirs


def _timed(way: Callable[[Path, Path], int], source: Path) -> Cost:
    pa.array([0])  # Loads pandas, where it is installed.
    with tempfile.TemporaryDirectory() as out:
        start, cpu_start = time.perf_counter(), time.process_time()
        rows = way(source, Path(out))
        seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Cost(rows, seconds, cpu_seconds, peak / (1e6 if sys.platform == "darwin" else 1e3))


def _peer_files(folder: Path, rows: int) -> Iterator[tuple[str, Path]]:
    for shape, count in (("kddcup", rows), ("higgs", rows // 4), ("payments", rows)):
        write(str(path := folder / f"{shape}.csv"), generate(shape, count))
        yield f"{shape}, CSV", path
    with path.open("rb") as plain, pa.output_stream(folder / "payments.csv.gz") as packed:
        shutil.copyfileobj(plain, packed)
    yield "payments, gzip CSV", folder / "payments.csv.gz"
    with (path := folder / "payments.jsonl").open("w") as file:
        for table in generate("payments", rows // 4):
            file.writelines(json.dumps(row, default=str) + "\n" for row in table.to_pylist())
    yield "payments, JSON Lines", path


def _grown(
    folder: Path, rows: int = 200_000, columns: int = 20, files: int = 1, distinct: int = 10_000
) -> Path:
    """Integers, amounts and words in turn."""
    random = np.random.default_rng(0)
    words = pa.array([f"word{number}" for number in range(distinct)])
    kinds = (pa.array, lambda drawn: pa.array(drawn / 100), words.take)
    drawn = {f"c{n}": kinds[n % 3](random.integers(distinct, size=rows)) for n in range(columns)}
    table, step = pa.table(drawn), rows // files
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for number in range(files):
        pyarrow.csv.write_csv(table.slice(number * step, step), folder / f"{number:05}.csv")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4_000_000)
    parser.add_argument("--only", choices=["peers", "growth"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.only != "growth":
            print(
                "| Input | Rows | Ingest | PyArrow alone | Time | CPU |\n|---|---|---|---|---|---|"
            )
            for name, path in _peer_files(Path(scratch), arguments.rows):
                ours, theirs = compare(path)
                ratios = (ours.seconds / theirs.seconds, ours.cpu_seconds / theirs.cpu_seconds)
                cells = (name, f"{ours.rows:,}", ours, theirs, *(f"{r:.2f}x" for r in ratios))
                print("|", " | ".join(map(str, cells)), "|", flush=True)
        if arguments.only != "peers":
            print("\n| Grown | From | Cost | Cost at ten times |\n|---|---|---|---|")
            growths = {
                "rows": ({"rows": 200_000}, {"rows": 2_000_000}),
                "columns": ({"rows": 5_000, "columns": 200}, {"rows": 5_000, "columns": 2_000}),
                "files": ({"rows": 20_000, "files": 1_000}, {"rows": 200_000, "files": 10_000}),
                "distinct": ({"distinct": 20_000}, {"distinct": 200_000}),
            }
            for name, sizes in growths.items():
                costs = [measure(by_ingest, _grown(Path(scratch, "grown"), **s)) for s in sizes]
                print(f"| {name} | {sizes[0][name]:,} | {costs[0]} | {costs[1]} |", flush=True)


if __name__ == "__main__":
    main()
