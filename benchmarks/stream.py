"""`avf stream` on 42 columns with the `avf` method: throughput, latency and memory.

    python -m benchmarks.stream throughput [--format csv]
    python -m benchmarks.stream light-load [--minutes 10]

The real command runs in a process of its own. Files are moved into its folder, and the clock stops
when their outliers can be read.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pyarrow as pa

import avf
from avf_pipeline.generate import generate, write
from benchmarks.library import cpu_seconds

SHAPE = "kddcup"
PATIENCE_SECONDS = 600


@dataclass
class Running:
    folder: Path
    process: subprocess.Popen
    arrived: int = 0

    def feed(self, file: Path, copies: int = 1) -> float:
        """The seconds from their arrival to the last one's outliers."""
        started = time.perf_counter()
        for _ in range(copies):
            self.arrived += 1
            os.link(file, self.folder / "in" / f"{self.arrived}{file.suffix}")
        while len(list(self.folder.glob("out/outliers/*.jsonl"))) < self.arrived:
            if self.process.poll() is not None or time.perf_counter() > started + PATIENCE_SECONDS:
                raise RuntimeError((self.folder / "log").read_text())
            time.sleep(0.02)
        return time.perf_counter() - started

    def cpu_seconds(self) -> float:
        return cpu_seconds(psutil.Process(self.process.pid))

    def megabytes(self) -> float:
        """Resident, of the driver, the JVM and the Python workers."""
        root, total = psutil.Process(self.process.pid), 0
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                total += process.memory_info().rss
        return total / 1e6


@contextmanager
def streaming(rows: int, suffix: str) -> Iterator[tuple[Running, Path]]:
    """A stream, and a file of so many rows to feed it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "in").mkdir()
        history = pa.concat_tables(generate(SHAPE, 200_000))
        avf.fit(history, method="avf", label="label").save(folder / "model.avf")
        write(str(file := folder / f"rows.{suffix}"), generate(SHAPE, rows, seed=1))
        command = [sys.executable, "-m", "avf_pipeline", "stream", "in", "--out", "out"]
        with (folder / "log").open("w") as log:
            process = subprocess.Popen([*command, "--model", "model.avf"], cwd=folder, stderr=log)
        try:
            stream = Running(folder, process)
            stream.feed(file, 2)
            yield stream, file
        finally:
            process.terminate()
            process.wait()


def throughput(suffix: str = "parquet", files: int = 40, rows: int = 250_000) -> dict[str, float]:
    """Through a backlog, with 1% of the rows flagged, explained and written."""
    with streaming(rows, suffix) as (stream, file):
        used = stream.cpu_seconds()
        seconds = stream.feed(file, files)
        used = stream.cpu_seconds() - used
    return {"rows a second": files * rows / seconds, "rows a CPU second": files * rows / used}


def light_load(minutes: float = 10, suffix: str = "csv", every: float = 2) -> dict[str, float]:
    """A file of 1,000 rows every so many seconds. Memory is the median of each fifth of the run."""
    delays, memory = [], []
    with streaming(1000, suffix) as (stream, file):
        used, end = stream.cpu_seconds(), time.monotonic() + 60 * minutes
        while time.monotonic() < end:
            delays.append(stream.feed(file))
            memory.append(stream.megabytes())
            time.sleep(max(0, every - delays[-1]))
        used = stream.cpu_seconds() - used
    ends = [len(memory) * fifth // 5 for fifth in range(6)]
    return {
        "files": len(delays),
        "median seconds to the alert": statistics.median(delays),
        "95th percentile": statistics.quantiles(delays, n=20, method="inclusive")[-1],
        "CPU seconds a file": used / len(delays),
    } | {f"MB in fifth {n}": statistics.median(memory[ends[n - 1] : ends[n]]) for n in range(1, 6)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["throughput", "light-load"])
    parser.add_argument("--format", choices=["parquet", "csv"], default="csv")
    parser.add_argument("--files", type=int, default=40)
    parser.add_argument("--rows", type=int, default=250_000, help="in each file of the backlog")
    parser.add_argument("--minutes", type=float, default=10)
    given = parser.parse_args()
    if given.what == "throughput":
        figures = throughput(given.format, given.files, given.rows)
    else:
        figures = light_load(given.minutes, given.format)
    for name, figure in figures.items():
        print(f"{name:30} {figure:12,.2f}")


if __name__ == "__main__":
    main()
