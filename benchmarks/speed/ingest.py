"""Ingest beside a bare PyArrow conversion, and how it grows with ten times the input."""

import json
import multiprocessing
import resource
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq

from avf.table.engine import Threads
from avf_pipeline.cli.generate import generate
from avf_pipeline.settings.read import ReadSettings
from avf_pipeline.sources.files.convert import SourceFile, convert
from avf_pipeline.sources.files.find import find_files
from benchmarks.speed.inputs import Inputs
from benchmarks.speed.measuring import Cost, Line, best_of


def by_ingest(source: Path, out: Path) -> int:
    files = [SourceFile(file.uri, file.uri) for file in find_files(str(source))]
    return convert(files, str(out), ReadSettings(), Threads()).received


def by_pyarrow(source: Path, out: Path) -> int:
    read = pyarrow.json.read_json if source.suffix == ".jsonl" else pyarrow.csv.read_csv
    table = read(source)
    pq.write_table(table, out / "all.parquet")
    return len(table)


def ingest(inputs: Inputs) -> Iterator[Line]:
    for name, source in _peer_files(inputs):
        (ours, rows), (theirs, their_rows) = (
            _measure(by_ingest, source),
            _measure(by_pyarrow, source),
        )
        assert rows == their_rows
        yield {
            "Input": f"{rows:,} × {name}",
            "Ingest": str(ours),
            "PyArrow alone": str(theirs),
            "Time taken": f"{ours.seconds / theirs.seconds:.1f}x",
        }


def growth(inputs: Inputs) -> Iterator[Line]:
    growths = {
        "rows": ({"rows": 200_000}, {"rows": 2_000_000}),
        "columns": ({"rows": 5_000, "columns": 200}, {"rows": 5_000, "columns": 2_000}),
        "files": ({"rows": 20_000, "files": 1_000}, {"rows": 200_000, "files": 10_000}),
        "distinct": ({"distinct": 20_000}, {"distinct": 200_000}),
    }
    for name, sizes in growths.items():
        usual, grown = (
            _measure(by_ingest, _grown(inputs.scratch / "grown", **s))[0] for s in sizes
        )
        yield {
            "Ingest of": f"{sizes[0][name]:,} {name}",
            "Cost": str(usual),
            "Ten times": str(grown),
        }


def _measure(way: Callable[[Path, Path], int], source: Path) -> tuple[Cost, int]:
    """In a fresh process, so that the peak is this conversion's own. Imports are not timed."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as process:
        return process.submit(_timed, way, source).result()


def _timed(way: Callable[[Path, Path], int], source: Path) -> tuple[Cost, int]:
    pa.array([0])  # Loads pandas, where it is installed.
    with tempfile.TemporaryDirectory() as out:
        seconds, rows = best_of(1, lambda: way(source, Path(out)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Cost(seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)), rows


def _peer_files(inputs: Inputs) -> Iterator[tuple[str, Path]]:
    yield "42 mixed, CSV", inputs.file("kddcup", kind="csv")
    yield "28 floats, CSV", inputs.file("higgs", inputs.rows // 4, "csv")
    yield "8, CSV", (path := inputs.file("payments", kind="csv"))
    with path.open("rb") as plain, pa.output_stream(gzip := inputs.scratch / "a.csv.gz") as packed:
        shutil.copyfileobj(plain, packed)
    yield "8, gzip CSV", gzip
    with (path := inputs.scratch / "payments.jsonl").open("w") as file:
        for table in generate("payments", inputs.rows // 4, outliers=0):
            file.writelines(json.dumps(row, default=str) + "\n" for row in table.to_pylist())
    yield "8, JSON Lines", path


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
