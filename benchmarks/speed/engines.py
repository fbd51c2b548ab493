"""Exact AVF from Parquet to the top 100, warm, beside peers that must give the same scores."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from avf.options import Options
from avf.results import Analysis
from avf.table.engine import Engine, Threads
from avf.table.rows import Part, Rows
from avf_pipeline.analysis import analyse
from benchmarks import peers
from benchmarks.speed.inputs import Inputs
from benchmarks.speed.measuring import WARM, Line, avf, best_of, module

RANK_ONLY = Options("avf", findings=False)
WITH_FINDINGS = Options("avf")


class Timed:
    """An engine that notes how long each pass over the rows took."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self.map, self.passes = engine, engine.map, {}
        self.keeps_items = engine.keeps_items

    def fold(self, work: Any, merge: Any, items: Any, title: str = "") -> Any:
        start = time.perf_counter()
        result = self.engine.fold(work, merge, items, title)
        self.passes[title.lower()] = time.perf_counter() - start
        return result

    def __str__(self) -> str:
        return ", ".join(f"{title} {seconds:.2f}" for title, seconds in self.passes.items())


def ours(file: Path, engine: Engine, options: Options) -> Analysis:
    """Also gives the ranked rows' cells and reasons and writes the files, which no peer does."""
    with tempfile.TemporaryDirectory() as out:
        return analyse(Rows.from_parquet([Part(str(file))], engine), options, out)


def decode(file: Path) -> None:
    """The floor: Arrow reads each column, and nothing is done with it."""
    rows = Rows.from_parquet([Part(str(file))])
    rows.fold(lambda chunk: sum(len(chunk.read(name)) for name in rows.schema.names), sum)


def binned_columns(analysis: Analysis) -> list[str]:
    return [column.name for column in analysis.columns if "equal-width" in column.treatment]


def kernel(inputs: Inputs) -> Iterator[Line]:
    for name, file in inputs.timing_sets().items():
        seconds, analysis = best_of(3, partial(ours, file, engine := Timed(Threads()), RANK_ONLY))
        theirs = {}
        for peer in (peers.polars, peers.duckdb):
            theirs[peer], scores = best_of(2, partial(peer, str(file), binned_columns(analysis)))
            assert scores == [row.score for row in analysis.ranked]
        with_findings, _ = best_of(2, partial(ours, file, Threads(), WITH_FINDINGS))
        yield {
            "Columns": name,
            "Kernel": f"{seconds:.2f} s ({engine})",
            "Polars": f"{theirs[peers.polars]:.2f} s",
            "DuckDB": f"{theirs[peers.duckdb]:.2f} s",
            "Ratio": f"{min(theirs.values()) / seconds:.1f}x",
            "With findings": f"{with_findings:.2f} s",
            "Bare decoding": f"{best_of(3, partial(decode, file))[0]:.2f} s",
        }


def spark(inputs: Inputs) -> Iterator[Line]:
    from avf.spark.engine import Spark
    from benchmarks import dataframe_avf

    session = dataframe_avf.session()
    for name, file in inputs.generated_sets().items():
        engine = Timed(Spark(session))
        seconds, analysis = best_of(WARM, partial(ours, file, engine, RANK_ONLY))
        binned = binned_columns(analysis)
        theirs, scores = best_of(WARM, partial(dataframe_avf.lowest, session, str(file), binned))
        assert scores == [row.score for row in analysis.ranked]
        with_findings, _ = best_of(2, partial(ours, file, Spark(session), WITH_FINDINGS))
        forgetful = Spark(session)
        forgetful.keeps_items = False
        as_on_a_cluster, _ = best_of(2, partial(ours, file, forgetful, RANK_ONLY))
        flags = ("--method", "avf", "--no-findings", "--spark", "--out", inputs.scratch / "out")
        yield {
            "Columns": name,
            "Spark job": f"{seconds:.2f} s ({engine})",
            "DataFrame AVF": f"{theirs:.1f} s",
            "Ratio": f"{theirs / seconds:.1f}x",
            "With findings": f"{with_findings:.2f} s",
            "Keeping nothing between passes": f"{as_on_a_cluster:.2f} s",
            "Whole process": str(avf("scan", file, *flags)),
            "Whole process, DataFrame": str(module("benchmarks.dataframe_avf", file, *binned)),
        }
    session.stop()
