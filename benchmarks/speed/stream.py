"""`avf stream` on 42 columns with the `avf` method: throughput, latency and memory.

The real command runs in a process of its own. Files are moved into its folder, and the clock stops
when their outliers can be read.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa

import avf
from avf_pipeline.cli.generate import generate, write
from benchmarks.speed.inputs import Inputs
from benchmarks.speed.measuring import Line

SHAPE = "kddcup"
PATIENCE_SECONDS = 600
BACKLOG = 40
LIGHT_LOAD_SECONDS = 600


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


def throughput(inputs: Inputs) -> Iterator[Line]:
    """Through a backlog, with 1% of the rows flagged, explained and written."""
    rows = inputs.rows // 16
    for suffix in ("parquet", "csv"):
        with streaming(rows, suffix) as (stream, file):
            speed = BACKLOG * rows / stream.feed(file, BACKLOG)
        yield {f"{BACKLOG} files of {rows:,} × 42": suffix, "Rows a second": f"{speed:,.0f}"}


def latency(inputs: Inputs) -> Iterator[Line]:
    """A CSV file of 1,000 rows every two seconds. Memory is the median of each fifth of the run."""
    delays, memory = [], []
    with streaming(1000, "csv") as (stream, file):
        end = time.monotonic() + LIGHT_LOAD_SECONDS
        while time.monotonic() < end:
            delays.append(stream.feed(file))
            memory.append(stream.megabytes())
            time.sleep(max(0, 2 - delays[-1]))
    yield {
        "Files": str(len(delays)),
        "Median to the alert": f"{np.median(delays):.2f} s",
        "Slowest": f"{max(delays):.2f} s",
        "MB in each fifth": ", ".join(f"{np.median(m):.0f}" for m in np.array_split(memory, 5)),
    }
