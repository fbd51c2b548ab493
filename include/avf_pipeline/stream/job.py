"""The stream's driver. `main` is what runs on EMR Serverless."""

import logging
import time
from collections.abc import Iterator
from functools import partial
from itertools import groupby

import pyarrow as pa

from avf import storage
from avf.errors import StorageError
from avf.spark import streaming
from avf.spark.engine import Spark
from avf.spark.streaming import DataFrame, Query, Shared, SparkSession
from avf.storage import FileInfo
from avf_pipeline.store import read_committed
from avf_pipeline.stream.arrivals import Arrivals, read_tickets
from avf_pipeline.stream.files import FileProgress, score_file
from avf_pipeline.stream.messages import score_messages
from avf_pipeline.stream.models import ActiveModel, ModelWatcher
from avf_pipeline.stream.sink import Progress
from avf_pipeline.stream.spec import StreamSpec

log = logging.getLogger(__name__)

LOCAL_POLL_SECONDS = 0.1
S3_POLL_SECONDS = 1.0
LISTING_SHARE = 0.2
"""The most of its time that the driver spends listing the source."""


def main(spec_uri: str) -> None:
    show_progress()
    spec = StreamSpec.model_validate_json(read_committed(spec_uri))
    Stream(spec, ModelWatcher(spec), streaming.submitted_session()).run()


def show_progress() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logger = logging.getLogger(__package__)
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)


class Stream:
    def __init__(self, spec: StreamSpec, baselines: ModelWatcher, spark: SparkSession) -> None:
        self.spec, self.baselines, self.spark = spec, baselines, spark
        self._baseline = baselines.latest()
        self._shared = Shared(spark, self._baseline)

    def run(self) -> None:
        """Until it is stopped; with `once`, until what was there at the start is scored."""
        if self.spec.kafka:
            self.follow_messages(streaming.topic(self.spark, self.spec.kafka))
        else:
            self.follow_files()

    def follow_messages(self, messages: DataFrame) -> None:
        checkpoint = storage.join(self.spec.checkpoint, "messages")
        with Query(messages, checkpoint, self._on_messages, only_available=self.spec.once) as query:
            log.info("Reading %s", self.spec.source)
            while not query.ended_within(1):
                pass

    def follow_files(self) -> None:
        spec, arrivals = self.spec, Arrivals(self.spec)
        tickets = streaming.lines_in(self.spark, arrivals.queue)
        checkpoint = storage.join(spec.checkpoint, "files")
        pause = least = LOCAL_POLL_SECONDS if storage.is_local(spec.source) else S3_POLL_SECONDS
        arrivals.look()
        with Query(tickets, checkpoint, partial(self._on_tickets, arrivals)) as query:
            log.info("Watching %s", spec.source)
            while (arrivals.waiting or not spec.once) and not query.ended_within(pause):
                started = time.monotonic()
                try:
                    arrivals.look(take_new=not spec.once)
                    pause = max(least, (time.monotonic() - started) / LISTING_SHARE)
                except StorageError as error:
                    if spec.once:
                        raise
                    log.warning("%s", error)
                    pause = 5
            query.finish()
        if arrivals.failed:
            raise StorageError(f"could not score {', '.join(sorted(arrivals.failed)[:5])}")

    def _on_tickets(self, arrivals: Arrivals, batch: DataFrame) -> None:
        files = read_tickets(row.value for row in batch.collect())
        # The versions of one file go to one task, since each builds on the receipt of the last.
        by_name = groupby(sorted(files, key=lambda file: file.uri), lambda file: file.uri)
        groups = [list(versions) for _, versions in by_name]
        work = partial(_score_versions, self.spec, self._latest())
        results = Spark(self.spark).map(work, groups, "Scoring files")
        _report([progress for group in results for progress in group])
        for group, outcomes in zip(groups, results, strict=True):
            for file, outcome in zip(group, outcomes, strict=True):
                arrivals.finished(file, failed=outcome.failed)

    def _on_messages(self, batch: DataFrame) -> None:
        lines = streaming.map_messages(batch, partial(_score_messages, self.spec, self._latest()))
        _report([Progress.model_validate_json(line) for line in lines])

    def _latest(self) -> Shared[ActiveModel]:
        if (baseline := self.baselines.latest()) is not self._baseline:
            self._shared.destroy()
            self._baseline, self._shared = baseline, Shared(self.spark, baseline)
        return self._shared


def _score_versions(
    spec: StreamSpec, baseline: Shared[ActiveModel], versions: list[FileInfo]
) -> list[FileProgress]:
    return [score_file(spec, baseline.value, file) for file in versions]


def _score_messages(
    spec: StreamSpec, baseline: Shared[ActiveModel], tables: Iterator[pa.Table]
) -> str:
    return score_messages(spec, baseline.value, tables).model_dump_json()


def _report(parts: list[Progress]) -> None:
    total = Progress.total(parts)
    for warning in total.warnings:
        log.warning("%s", warning)
    if total.rows or total.dead_letters:
        log.info("%s", total)
