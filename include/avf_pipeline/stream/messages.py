"""One Spark task's work on Kafka messages, each of which holds one JSON object.

A task has a range of one partition's offsets, and after a crash Spark gives it the same range
again. So the first message names the task's files.
"""

import time
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow as pa

from avf.options import ROW
from avf.table.chunks import TableChunk
from avf_pipeline.sources.files.records import read_json_records
from avf_pipeline.stream.models import ActiveModel
from avf_pipeline.stream.sink import Progress, Sink, sink
from avf_pipeline.stream.spec import StreamSpec


def score_messages(spec: StreamSpec, baseline: ActiveModel, tables: Iterator[pa.Table]) -> Progress:
    """The tables have the columns `topic`, `partition`, `offset`, `millis` and `value`."""
    first = next(tables, None)
    if first is None:
        return Progress()
    head = first.slice(0, 1).to_pylist()[0]
    when = time.strftime("%Y%m%dT%H%M%S", time.gmtime(max(0, head["millis"]) // 1000))
    unit = f"{when}-{head['topic'][:200]}-{head['partition']}-{head['offset']}"
    with sink(spec.out, unit, baseline) as output:
        for messages in chain([first], tables):
            _score(spec, baseline, f"{head['topic']}/{head['partition']}", messages, output)
    return output.progress


def _score(
    spec: StreamSpec, baseline: ActiveModel, source: str, messages: pa.Table, output: Sink
) -> None:
    settings = spec.read.model_copy(update={"types": baseline.types})
    rows, rejects = read_json_records(messages["value"], settings)
    offsets = messages["offset"].to_numpy()
    for position, cause in rejects:
        text = (messages["value"][position].as_py() or b"").decode(errors="backslashreplace")
        output.reject(source, cause, int(offsets[position]), text=text)
    offsets = np.delete(offsets, [position for position, _ in rejects])
    if len(offsets):
        columns = dict(zip(rows.schema.names, rows.columns, strict=True))
        output.score(TableChunk(pa.table(columns | {ROW: offsets})), source)
