"""`AVF().fit(df).transform(df)` against the DataFrame baseline, and `avf.fit` on pandas.

    python -m benchmarks.library [--rows N] [--shape kddcup]

The Spark jobs read the same Parquet file and collect the 100 lowest rows, whose scores must agree.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import psutil
from pyspark.sql import DataFrame, SparkSession

import avf
from avf.spark import AVF
from avf_pipeline.generate import generate, write
from benchmarks import dataframe_avf

TOP = 100
BASELINE = "DataFrame baseline"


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


def lowest(scored: DataFrame) -> list[float]:
    return [row.avf_score for row in scored.orderBy("avf_score").limit(TOP).collect()]


def on_spark(spark: SparkSession, path: str, rounds: int = 3) -> dict[str, Cost]:
    """The best of so many alternating rounds, so that the JVM is as warm for one as the other."""
    frame = spark.read.parquet(path).drop("label")
    features = avf.fit(pd.read_parquet(path), method="avf", label="label").model.whole.features
    binned = [feature.name for feature in features if feature.bins]

    def estimator(frame: DataFrame) -> list[float]:
        return lowest(AVF(method="avf").fit(frame).transform(frame))

    jobs = {
        "AVF on files": partial(estimator, frame),
        # A filter that keeps every row, so that `fit` cannot go to the files.
        "AVF on a query": partial(estimator, frame.where("spark_partition_id() >= 0")),
        BASELINE: lambda: lowest(dataframe_avf.scored(frame, binned)),
    }
    costs: dict[str, list[Cost]] = {name: [] for name in jobs}
    for _ in range(rounds):
        runs = {name: cost_of(job) for name, job in jobs.items()}
        for name, (cost, scores) in runs.items():
            assert scores == runs[BASELINE][1], f"the scores of {name} differ"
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
        costs = on_spark(dataframe_avf.session(), path, given.rounds) | {"pandas": on_pandas(path)}
    for name, cost in costs.items():
        wall, cpu = (theirs / ours for theirs, ours in zip(costs[BASELINE], cost, strict=True))
        print(f"{name:20}{cost[0]:7.1f} s {wall:5.1f}x {cost[1]:7.1f} CPU s {cpu:5.1f}x")


if __name__ == "__main__":
    main()
