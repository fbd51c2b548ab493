"""Waiting for an EMR job in the triggerer, where it holds no worker slot."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import asdict
from functools import cached_property
from typing import Any

from airflow.triggers.base import BaseTrigger, TriggerEvent
from asgiref.sync import sync_to_async
from botocore.exceptions import BotoCoreError, ClientError

from avf_pipeline.airflow.targets.connection import emr_service
from avf_pipeline.cluster.emr.jobs import Job, JobService
from avf_pipeline.settings.spark import SparkSettings

MOST_FAILED_POLLS = 10


class JobEnded(BaseTrigger):
    """Fires with the `Job` once it has ended. With `stop`, cancels it until it has."""

    def __init__(
        self, spark: dict[str, Any], store: str, aws_conn_id: str | None, job_id: str, stop: bool
    ) -> None:
        super().__init__()
        self.spark = SparkSettings(**spark)
        self.store, self.aws_conn_id, self.job_id, self.stop = store, aws_conn_id, job_id, stop

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return f"{__name__}.{type(self).__name__}", {
            "spark": self.spark.model_dump(exclude_defaults=True),
            "store": self.store,
            "aws_conn_id": self.aws_conn_id,
            "job_id": self.job_id,
            "stop": self.stop,
        }

    async def run(self) -> AsyncIterator[TriggerEvent]:
        failed_polls, last_detail = 0, ""
        while True:
            try:
                job = await sync_to_async(self._poll, thread_sensitive=False)(self.stop)
            except (BotoCoreError, ClientError) as error:
                if (failed_polls := failed_polls + 1) == MOST_FAILED_POLLS:
                    raise
                self.log.warning("Could not ask about job %s: %s", self.job_id, error)
                # A new client reads the connection again, whose keys may have been renewed.
                vars(self).pop("_service", None)
            else:
                if job.detail != last_detail:
                    self.log.info("Job %s: %s", job.id, job.detail)
                if not job.alive:
                    yield TriggerEvent(asdict(job))
                    return
                failed_polls, last_detail = 0, job.detail
            await asyncio.sleep(self.spark.poll_seconds)

    async def on_kill(self) -> None:
        await sync_to_async(self._poll, thread_sensitive=False)(stop=True)

    @cached_property
    def _service(self) -> JobService:
        return emr_service(self.spark, self.store, self.aws_conn_id)

    def _poll(self, stop: bool) -> Job:
        job = self._service.describe(self.job_id)
        if stop and job.state == "running":
            self._service.stop(job.id)
        return job
