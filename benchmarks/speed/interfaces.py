"""The library and the stream. Their own modules have more options."""

from collections.abc import Iterator

from benchmarks.speed.inputs import Inputs
from benchmarks.speed.measuring import Line


def library(inputs: Inputs) -> Iterator[Line]:
    from avf_pipeline.generate import generate, write
    from benchmarks import dataframe_avf
    from benchmarks.library import BASELINE, on_pandas, on_spark

    write(path := str(inputs.scratch / "labelled.parquet"), generate("kddcup", inputs.rows // 4))
    session = dataframe_avf.session()
    costs = on_spark(session, path, rounds=2) | {"pandas": on_pandas(path)}
    session.stop()
    for name, cost in costs.items():
        yield {
            f"Fit and score, {inputs.rows // 4:,} × 42": name,
            "Time": f"{cost.seconds:.1f} s",
            "Ratio": f"{costs[BASELINE].seconds / cost.seconds:.1f}x",
        }


def stream(inputs: Inputs) -> Iterator[Line]:
    from benchmarks.stream import throughput

    for kind in ("parquet", "csv"):
        speed = throughput(kind, files=12, rows=inputs.rows // 16)["rows a second"]
        yield {"Files of 42 columns": kind, "Rows a second": f"{speed:,.0f}"}
