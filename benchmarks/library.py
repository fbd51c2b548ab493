"""`AVF().fit(df).transform(df)` against the DataFrame baseline, and `avf.fit` on pandas.

    python -m benchmarks.library [--rows N] [--shape kddcup]

Both Spark jobs read the same Parquet file and collect the 100 lowest rows, whose scores must agree.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import psutil
from pyspark.sql import SparkSession

import avf
from avf.spark import AVF
from avf.spark.engine import local_session
from avf_pipeline.generate import generate, write
from benchmarks import dataframe_avf

TOP = 100


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    """Of this process, the JVM and the Python workers."""


def cpu_seconds(root: psutil.Process) -> float:
    total = 0.0
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def cost_of(work: Callable[[], object]) -> tuple[Cost, object]:
    started, used = time.perf_counter(), cpu_seconds(psutil.Process())
    result = work()
    return Cost(time.perf_counter() - started, cpu_seconds(psutil.Process()) - used), result


def on_spark(spark: SparkSession, path: str, rounds: int = 3) -> dict[str, Cost]:
    """The best of so many alternating rounds, so that the JVM is as warm for one as the other."""
    frame = spark.read.parquet(path).drop("label")
    features = avf.fit(pd.read_parquet(path), method="avf", label="label").model.whole.features
    binned = [feature.name for feature in features if feature.bins]

    def estimator() -> list[float]:
        scored = AVF(method="avf").fit(frame).transform(frame)
        return [row.avf_score for row in scored.orderBy("avf_score").limit(TOP).collect()]

    jobs = {"AVF": estimator, "DataFrame": lambda: dataframe_avf.lowest(frame, binned, TOP)}
    costs: dict[str, list[Cost]] = {name: [] for name in jobs}
    for _ in range(rounds):
        runs = {name: cost_of(job) for name, job in jobs.items()}
        assert runs["AVF"][1] == runs["DataFrame"][1], "the scores differ"
        for name, (cost, _) in runs.items():
            costs[name].append(cost)
    return {name: Cost(*map(min, zip(*found, strict=True))) for name, found in costs.items()}


def on_pandas(path: str) -> Cost:
    frame = pd.read_parquet(path)
    return cost_of(lambda: avf.fit(frame, method="avf", label="label").score(frame))[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--shape", default="kddcup")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "rows.parquet"))
        write(path, generate(given.shape, given.rows))
        costs = on_spark(local_session(), path, given.rounds) | {"pandas": on_pandas(path)}
    for name, cost in costs.items():
        print(f"{name:10} {cost.seconds:6.1f} s {cost.cpu_seconds:6.1f} CPU s")
    ratios = [theirs / ours for theirs, ours in zip(costs["DataFrame"], costs["AVF"], strict=True)]
    print("AVF is {:.1f}x as fast as the DataFrame baseline; {:.1f}x by CPU time".format(*ratios))


if __name__ == "__main__":
    main()
