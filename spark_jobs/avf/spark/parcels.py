"""Python values as the rows of a DataFrame, which is all that Spark Connect can hold or move.

A value is pickled and cut into pieces, because Spark makes a batch of 10,000 rows however large
they are, and Connect limits the size of a message.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from avf.spark.engine import FAN_IN, merge_in_order, run_task
from avf.table.engine import Result

PIECE_BYTES = 4096
SCHEMA = "part long, number long, piece long, content binary"


class Parcel(NamedTuple):
    part: int
    number: int
    """Its place in the part."""
    value: Any


def to_batch(parcel: Parcel) -> pa.RecordBatch:
    content = pickle.dumps(parcel.value, protocol=5)
    pieces = [content[at : at + PIECE_BYTES] for at in range(0, len(content), PIECE_BYTES)]
    keys = {name: pa.repeat(getattr(parcel, name), len(pieces)) for name in ("part", "number")}
    return pa.record_batch(keys | {"piece": range(len(pieces)), "content": pieces})


def collect(parcels: DataFrame) -> list[Parcel]:
    return list(_from_rows(sorted(parcels.collect())))


def map_parts(parcels: DataFrame, task: Callable[[Iterator[Parcel]], Any]) -> DataFrame:
    """One parcel for each part, with what `task` makes of that part's parcels."""
    return parcels.mapInArrow(partial(_map_parts, task), SCHEMA)


def merged(parcels: DataFrame, parts: int, merge: Callable[[list[Result]], Result]) -> Result:
    """Merge one parcel per part, in order and as a tree, so the driver gets only a few."""
    while parts > FAN_IN:
        parts = -(-parts // FAN_IN)
        parcels = parcels.withColumns(
            {"part": F.floor(F.col("part") / FAN_IN), "number": F.col("part")}
        )
        parcels = parcels.repartition(parts, "part").sortWithinPartitions("part", "number", "piece")
        parcels = map_parts(parcels, partial(_merge_values, merge))
    return _merge_values(merge, collect(parcels))


def _merge_values(merge: Callable[[list[Result]], Result], parcels: Iterable[Parcel]) -> Result:
    return merge_in_order(merge, enumerate(parcel.value for parcel in parcels))


def _map_parts(task: Callable, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    rows = (row for batch in batches for row in zip(*batch.to_pydict().values(), strict=True))
    for part, parcels in groupby(_from_rows(rows), itemgetter(0)):
        yield to_batch(Parcel(part, 0, run_task(task, parcels)))


def _from_rows(rows: Iterable[tuple]) -> Iterator[Parcel]:
    for (part, number), pieces in groupby(rows, itemgetter(0, 1)):
        yield Parcel(part, number, pickle.loads(b"".join(piece[-1] for piece in pieces)))
