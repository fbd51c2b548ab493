"""A data set's AWS credentials, for commands that run outside Airflow."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from avf import storage
from avf_pipeline.settings import Dataset

if TYPE_CHECKING:
    from avf_pipeline.cluster.emr.jobs import JobService

LOG_LEVEL = "AIRFLOW__LOGGING__LOGGING_LEVEL"


def use_credentials(dataset: Dataset) -> None:
    """Point `avf.storage` at the data set's Airflow connections. Without any, nothing loads."""
    storage.disconnect_all()
    if dataset.aws_conn_id or dataset.source_aws_conn_id:
        load_airflow_quietly()
        from avf_pipeline.airflow.targets import connect

        connect(dataset)


def job_service(dataset: Dataset) -> "JobService":
    """Of a data set whose target is on EMR."""
    load_airflow_quietly()
    from avf_pipeline.airflow.targets.connection import emr_service

    return emr_service(dataset.spark, dataset.store, dataset.aws_conn_id)


def load_airflow_quietly() -> None:
    """Airflow logs to standard output, at the level that it finds when first imported."""
    inherited = LOG_LEVEL in os.environ
    os.environ.setdefault(LOG_LEVEL, "ERROR")
    import_module("avf_pipeline.airflow.targets")
    if not inherited:  # The tasks of `avf run` must still log.
        del os.environ[LOG_LEVEL]
