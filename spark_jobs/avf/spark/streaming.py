"""The parts of Structured Streaming that `avf stream` is built on."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Generic, TypeVar

import pyarrow as pa
from py4j.protocol import Py4JError, Py4JJavaError
from pyspark.errors import AnalysisException, StreamingQueryException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from avf import storage
from avf.errors import AvfError, SettingError
from avf.spark.batching import gathered
from avf.spark.engine import LIGHT_JVM, local_session

Value = TypeVar("Value")

SETTINGS = {
    # Spark otherwise looks for new input a hundred times a second.
    "spark.sql.streaming.pollingDelay": "50ms",
    "spark.sql.streaming.minBatchesToRetain": "10",
}
# Spark keeps a record of a thousand past jobs even with no UI to show them.
LONG_RUNNING = {
    "spark.ui.retainedJobs": "20",
    "spark.ui.retainedStages": "20",
    "spark.sql.ui.retainedExecutions": "20",
}
KAFKA_DEFAULTS = {"startingOffsets": "earliest", "maxOffsetsPerTrigger": "1000000"}


def submitted_session() -> SparkSession:
    """The one that spark-submit has configured."""
    return SparkSession.builder.appName("avf stream").getOrCreate()


def local_stream_session(conf: Mapping[str, str], *, carries_rows: bool) -> SparkSession:
    return local_session(LONG_RUNNING | ({} if carries_rows else LIGHT_JVM) | dict(conf))


def lines_in(spark: SparkSession, folder: str) -> DataFrame:
    """The lines of each file that appears in a folder. A file is deleted once its batch is done."""
    reader = spark.readStream.options(cleanSource="delete", maxFilesPerTrigger=16)
    try:
        return reader.text(_for_hadoop(folder))
    except Py4JJavaError as error:
        raise _unreachable(folder, error) from None


def topic(spark: SparkSession, options: Mapping[str, str]) -> DataFrame:
    try:
        return spark.readStream.format("kafka").options(**KAFKA_DEFAULTS | dict(options)).load()
    except AnalysisException as error:
        if "Failed to find data source" not in str(error):
            raise
        raise SettingError(
            f"Spark has no Kafka connector: give the jars of spark-sql-kafka-0-10 {spark.version} "
            "and its dependencies with --conf spark.jars=A.jar,B.jar"
        ) from None


def map_messages(batch: DataFrame, work: Callable[[Iterator[pa.Table]], str]) -> list[str]:
    """Each partition of a batch of Kafka messages goes to `work`, which returns one line."""
    at = F.unix_millis("timestamp").alias("millis")
    messages = batch.select("topic", "partition", "offset", at, "value")
    return [
        row.line for row in messages.mapInArrow(partial(_one_line, work), "line string").collect()
    ]


def _one_line(
    work: Callable[[Iterator[pa.Table]], str], batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    yield pa.record_batch({"line": [work(gathered(map(pa.table, batches)))]})


class Shared(Generic[Value]):
    """A value that goes to each executor once, not with each task."""

    def __init__(self, spark: SparkSession, value: Value) -> None:
        self._broadcast = spark.sparkContext.broadcast(value)

    @property
    def value(self) -> Value:
        return self._broadcast.value

    def destroy(self) -> None:
        self._broadcast.destroy()


class Query:
    """Gives `handle` each micro-batch, and after a crash the unfinished one again."""

    def __init__(
        self,
        stream: DataFrame,
        checkpoint: str,
        handle: Callable[[DataFrame], None],
        *,
        only_available: bool = False,
    ) -> None:
        self._handle = handle
        self._fault: AvfError | None = None
        for name, value in SETTINGS.items():
            stream.sparkSession.conf.set(name, value)
        writer = stream.writeStream.foreachBatch(self._batch)
        writer = writer.option("checkpointLocation", _for_hadoop(checkpoint))
        try:
            self._query = (writer.trigger(availableNow=True) if only_available else writer).start()
        except Py4JJavaError as error:
            raise _unreachable(checkpoint, error) from None

    def __enter__(self) -> "Query":
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        # Ctrl-C reaches the JVM too, which may be gone by now.
        with suppress(Py4JError, OSError):
            self._query.stop()
        if isinstance(error, StreamingQueryException) and self._fault:
            raise self._fault from None

    def ended_within(self, seconds: float) -> bool:
        time.sleep(seconds)
        if self._query.isActive:
            return False
        self._query.awaitTermination()
        return True

    def finish(self) -> None:
        """Wait until all that is in the source is committed."""
        self._query.processAllAvailable()

    def _batch(self, batch: DataFrame, number: int) -> None:
        try:
            self._handle(batch)
        except AvfError as fault:
            # Kept, because it would come back wrapped in two stack traces.
            self._fault = fault
            raise


def _for_hadoop(uri: str) -> str:
    return f"file:{uri}" if storage.is_local(uri) else uri


def _unreachable(uri: str, error: Py4JJavaError) -> Exception:
    if "UnsupportedFileSystem" not in error.java_exception.getClass().getName():
        return error
    return SettingError(f"{uri}: this Spark cannot keep a checkpoint on S3; give --checkpoint DIR")
