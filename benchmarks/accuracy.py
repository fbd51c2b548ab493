"""Accuracy and time beside other detectors: `python -m benchmarks.accuracy [DATA_FOLDER]`."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.metrics import average_precision_score, roc_auc_score

import avf
from avf.options import METHODS
from benchmarks.held_out import SETS
from benchmarks.rivals import RIVALS, Detector
from benchmarks.tables import SHARED_DATA

PAPER_SHAPES = {"covertype": 581_012, "kddcup": 4_000_000, "higgs": 11_000_000}
RIVAL_ROWS = 50_000

Result = dict[str, Any]


def ours(method: str, table: pa.Table) -> np.ndarray:
    model = avf.fit(table, method=method, lower_quantile=None)
    return -model.score(table)["avf_score"].to_numpy()


DETECTORS: dict[str, Detector] = {name: partial(ours, name) for name in METHODS} | RIVALS


def timed(work: Callable[[], Any]) -> tuple[Any, Result]:
    """CPU seconds include other processes that this one started, such as Spark's JVM."""

    def cpu() -> float:
        me = psutil.Process()
        return sum(sum(each.cpu_times()[:4]) for each in [me, *me.children(recursive=True)])

    cpu_before, wall_before = cpu(), time.perf_counter()
    value = work()
    return value, {"wall_s": time.perf_counter() - wall_before, "cpu_s": cpu() - cpu_before}


def quality(labels: pa.ChunkedArray, scores: np.ndarray) -> Result:
    return {"roc_auc": roc_auc_score(labels, scores), "ap": average_precision_score(labels, scores)}


def contest(name: str, table: pa.Table, methods: list[str]) -> Iterator[Result]:
    for method in methods:
        scores, seconds = timed(partial(DETECTORS[method], table.drop_columns("label")))
        result = {"data": name, "method": method, "rows": len(table)}
        yield result | quality(table["label"], scores) | seconds


def real(part: str, folder: Path, methods: list[str]) -> Iterator[Result]:
    for name, table in SETS[part](folder):
        yield from contest(name, table, methods)


def shapes(folder: Path, methods: list[str]) -> Iterator[Result]:
    """Generated rows: `avf scan` reads them all, and each rival only the first few."""
    for shape, rows in PAPER_SHAPES.items():
        with tempfile.TemporaryDirectory() as scratch:
            file = generated(scratch, shape, rows)
            for method in (method for method in methods if method in METHODS):
                yield {"data": shape, "method": method, "rows": rows} | scan(file, method)
            first = pa.table(next(pq.ParquetFile(file).iter_batches(RIVAL_ROWS)))
            yield from contest(shape, first, [method for method in methods if method in RIVALS])


def command(*arguments: str) -> None:
    subprocess.run(
        [sys.executable, "-m", "avf_pipeline", *arguments], check=True, stdout=subprocess.DEVNULL
    )


def generated(folder: str, shape: str, rows: int) -> str:
    file = f"{folder}/{shape}.parquet"
    command("generate", f"--out={file}", f"--shape={shape}", f"--rows={rows}")
    return file


def scan(file: str, method: str) -> Result:
    out = Path(file).with_name(method)
    arguments = f"--out={out}", f"--method={method}", "--label=label", "--no-findings"
    seconds = timed(lambda: command("scan", file, *arguments))[1]
    metrics = json.loads((out / "summary.json").read_text())["metrics"]
    return {"roc_auc": metrics["roc_auc"], "ap": metrics["average_precision"]} | seconds


def summary(results: pd.DataFrame) -> str:
    """Means and totals over the sets, and each set's ROC-AUC."""
    totals = results.groupby("method", sort=False).agg(
        {"roc_auc": "mean", "ap": "mean", "wall_s": "sum", "cpu_s": "sum"}
    )
    each = results.pivot_table("roc_auc", "data", "method", sort=False)
    if "subspace" in each:
        totals["sets_above_subspace"] = each.gt(each["subspace"], axis=0).sum()
    return f"{totals.round(3).to_string()}\n\n{each.round(3).to_string()}"


PARTS = {part: partial(real, part) for part in SETS} | {"shapes": partial(shapes)}


@click.command(help=__doc__)
@click.argument("folder", type=Path, default=SHARED_DATA)
@click.option("--part", "parts", type=click.Choice(PARTS), multiple=True, help="By default all.")
@click.option("--method", "methods", type=click.Choice(DETECTORS), multiple=True, help="Likewise.")
@click.option("--csv", type=Path, help="Also write every figure here.")
def main(folder: Path, parts: tuple[str, ...], methods: tuple[str, ...], csv: Path | None) -> None:
    chosen, frames = list(methods or DETECTORS), {}
    # Imports, compilation and the JVM's start are not the methods' own time.
    warm_up = pa.table(list(np.random.default_rng(0).random((2, 100))), names=["x", "y"])
    for method in chosen:
        DETECTORS[method](warm_up)
    for part in parts or PARTS:
        frames[part] = results = pd.DataFrame(PARTS[part](folder, chosen))
        text = summary(results) if part in SETS else results.round(3).to_string(index=False)
        click.echo(f"\n{part}: {'real' if part in SETS else 'generated'} data\n{text}")
        if csv:
            pd.concat(frames, names=["part"]).droplevel(1).to_csv(csv)


if __name__ == "__main__":
    main()
