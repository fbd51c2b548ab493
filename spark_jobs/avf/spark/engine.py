"""Spark as an `Engine`. Tasks read their own files with Arrow, so no row crosses the JVM."""

import os
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from pyspark.sql import SparkSession

from avf.errors import AvfError, DataError, SettingError
from avf.spark.java import require_java
from avf.spark.resident import Share, held_instead_of
from avf.spark.worker import lighten_next_task
from avf.table.engine import Item, Result, fold_stream

if TYPE_CHECKING:
    # A Spark Connect client has none.
    from pyspark import RDD

FAN_IN = 32
ITEMS_PER_TASK = 8
"""Starting a task costs about as much as one item, and a lost task redoes all of its own."""
# A JVM that only schedules would spend more on optimising its code than on running it.
LIGHT_JVM = {"spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xms128m"}


def local_session(conf: Mapping[str, str] | None = None) -> SparkSession:
    """A quiet session on this machine's cores, listening on loopback only."""
    require_java()
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    return (
        SparkSession.builder.master("local[*]")
        .appName("avf")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.log.level", "ERROR")
        .config("spark.sql.shuffle.partitions", "4")
        .config(map=dict(conf or {}))
        .getOrCreate()
    )


class Spark:
    def __init__(self, session: SparkSession | None = None) -> None:
        self.context = (session or SparkSession.builder.getOrCreate()).sparkContext
        # On a cluster a worker's memory counts against its container, so it keeps nothing.
        self.keeps_items = str(self.context.master).startswith("local[")
        self._last: tuple[Sequence, str] = ((), "")

    def map(
        self, work: Callable[[Item], Result], items: Sequence[Item], title: str = ""
    ) -> list[Result]:
        if not items:
            return []
        tasks = min(len(items), 4 * self.context.defaultParallelism + len(items) // 64)
        results = self._run(partial(_each, work), items, tasks, title).collect()
        return [item for result in results for item in _unless_fault(result)]

    def fold(
        self,
        work: Callable[[Item], Result],
        merge: Callable[[list[Result]], Result],
        items: Sequence[Item],
        title: str = "",
    ) -> Result:
        cores = self.context.defaultParallelism
        tasks = min(len(items), cores * -(-len(items) // (cores * ITEMS_PER_TASK)))
        task = partial(_folded, work, merge)
        if self.keeps_items and tasks <= cores:
            return merge_in_order(merge, iter(self._on_shares(task, items, tasks, title).items()))
        return fold_partitions(self._run(task, items, tasks, title), merge)

    def _on_shares(self, task: Callable, items: Sequence, count: int, title: str) -> dict[int, Any]:
        if self._last[0] is not items:
            self._last = items, uuid.uuid4().hex
        ends = [len(items) * number // count for number in range(count + 1)]
        shares = [Share(self._last[1], n, items[ends[n] : ends[n + 1]]) for n in range(count)]
        results: dict[int, Any] = {}
        for choose in (held_instead_of, lambda share: share):
            if shares := [share for share in shares if share.number not in results]:
                chosen = self.context.parallelize(shares, len(shares)).map(choose)
                self.context.setJobDescription(title)
                results |= chosen.map(lambda s: (s.number, run_task(task, s.items))).collect()
        return results

    def _run(self, task: Callable, items: Sequence[Item], tasks: int, title: str) -> "RDD":
        self.context.setJobDescription(title)
        slices = self.context.parallelize(items, tasks)
        return slices.mapPartitions(lambda mine: [run_task(task, mine)])


def fold_partitions(results: "RDD", merge: Callable[[list[Result]], Result]) -> Result:
    """Merge one result per partition, in order and as a tree, so the driver gets only a few."""
    fan_in = FAN_IN
    while (count := results.getNumPartitions()) > fan_in:
        results = (
            results.mapPartitionsWithIndex(lambda index, one: [(index, found) for found in one])
            .partitionBy(-(-count // fan_in), lambda index: index // fan_in)
            .mapPartitions(lambda pairs: [run_task(partial(merge_in_order, merge), pairs)])
        )
    return merge_in_order(merge, enumerate(results.collect()))


def _each(work: Callable[[Item], Result], items: Iterator[Item]) -> list[Result]:
    return [work(item) for item in items]


def _folded(
    work: Callable[[Item], Result], merge: Callable[[list[Result]], Result], items: Iterator[Item]
) -> Result:
    return fold_stream(map(work, items), merge)


def merge_in_order(merge: Callable[[list[Result]], Result], numbered: Iterator) -> Result:
    in_order = sorted(numbered, key=lambda pair: pair[0])
    return fold_stream((_unless_fault(result) for _, result in in_order), merge)


def run_task(task: Callable[[Iterator], Result], items: Iterable) -> Result | AvfError:
    """A fault in the data or settings travels as a value: Spark would retry it, then bury it."""
    lighten_next_task()
    try:
        return task(iter(items))
    except (DataError, SettingError) as fault:
        return fault


def _unless_fault(result: Result | AvfError) -> Result:
    if isinstance(result, AvfError):
        raise result
    return result
