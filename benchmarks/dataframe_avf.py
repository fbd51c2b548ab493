"""Exact AVF on Spark DataFrames: the baseline that the Spark job is measured against.

It is told which columns to bin, and it is written for speed. Exploding aggregations count many
columns at once, binned ones packed four to a key, and literal arrays look the counts up.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import reduce
from operator import add

from pyspark.sql import Column, DataFrame, Row, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import NumericType

from avf.spark.engine import local_session

BINS = 10
PACKED = 4
WHOLE_STAGE = "spark.sql.codegen.wholeStage"


def scored(frame: DataFrame, binned: Sequence[str]) -> DataFrame:
    """The frame with `avf_score`. Its columns hold no nulls."""
    keys = {name: sql.col(name) for name in frame.columns} | _bins(frame, binned)
    numeric = {f.name for f in frame.schema if isinstance(f.dataType, NumericType)}
    counts: dict[str, Counter] = defaultdict(Counter)
    for names in (sorted(numeric - set(binned)), sorted(set(keys) - numeric)):
        for position, value, count in _counted(frame, [keys[name] for name in names]):
            counts[names[position]][value] = count
    packs = [binned[at : at + PACKED] for at in range(0, len(binned), PACKED)]
    packed = [reduce(add, (keys[n] * BINS**i for i, n in enumerate(pack))) for pack in packs]
    for position, key, count in _counted(frame, packed):
        for digit, name in enumerate(packs[position]):
            counts[name][key // BINS**digit % BINS] += count
    terms = [_lookup(keys[name], counts[name]) for name in frame.columns]
    return frame.withColumn("avf_score", reduce(add, terms))


def session() -> SparkSession:
    """The code generated for wide rows is several times slower unless the JVM may compile it."""
    return local_session(
        {
            "spark.driver.extraJavaOptions": "-XX:-DontCompileHugeMethods",
            "spark.driver.memory": "4g",
            "spark.sql.ansi.enabled": "false",
        }
    )


def lowest(spark: SparkSession, file: str, binned: Sequence[str], k: int = 100) -> list[int]:
    scores = scored(spark.read.parquet(file), binned).select("avf_score")
    # As one generated method, the lookups are slow until the JVM has compiled it.
    spark.conf.set(WHOLE_STAGE, "false")
    try:
        return [row.avf_score for row in scores.orderBy("avf_score").limit(k).collect()]
    finally:
        spark.conf.unset(WHOLE_STAGE)


def _counted(frame: DataFrame, keys: list[Column]) -> list[Row]:
    if not keys:
        return []
    return frame.select(sql.posexplode(sql.array(*keys))).groupBy("pos", "col").count().collect()


def _bins(frame: DataFrame, names: Sequence[str]) -> dict[str, Column]:
    if not names:
        return {}
    ends = frame.select(*(end(name) for name in names for end in (sql.min, sql.max))).first()
    assert ends is not None
    return {
        name: sql.least(
            ((sql.col(name) - low) * float(BINS) / (high - low)).cast("int"), sql.lit(BINS - 1)
        )
        for name, low, high in zip(names, ends[::2], ends[1::2], strict=True)
    }


def _lookup(key: Column, counts: dict) -> Column:
    if all(isinstance(value, int) and 0 <= value < 256 for value in counts):
        table = [sql.lit(counts.get(value, 0)).cast("long") for value in range(max(counts) + 1)]
        return sql.array(*table)[key.cast("int")]
    # A literal map is searched from its start, so the common values go first.
    pairs = sorted(counts.items(), key=lambda pair: -pair[1])
    return sql.create_map(*(sql.lit(item) for pair in pairs for item in pair))[key]


if __name__ == "__main__":
    print(lowest(session(), sys.argv[1], sys.argv[2:]))
