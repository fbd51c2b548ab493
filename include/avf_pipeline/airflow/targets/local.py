"""The `local` target: spark-submit from the Airflow worker, to local[*] or any other master."""

from __future__ import annotations

import os
import sys
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow.providers.apache.spark.hooks.spark_submit import SparkSubmitHook
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import BaseOperator, Connection
from airflow.sdk.exceptions import AirflowException, AirflowFailException

from avf import storage
from avf.errors import AvfError
from avf.spark.java import require_java
from avf_pipeline.airflow.errors import task_error, task_errors
from avf_pipeline.airflow.targets.connection import use_connection
from avf_pipeline.airflow.targets.job_credentials import job_credentials
from avf_pipeline.cluster.launch import run_job
from avf_pipeline.cluster.launch.versions import require_matching_client
from avf_pipeline.failure import Fault, forget_failure, read_failure

if TYPE_CHECKING:
    from airflow.sdk import Context, XComArg

    from avf_pipeline.settings import Dataset

QUIET = {"spark.ui.enabled": "false", "spark.log.level": "WARN"}
# No row enters the JVM, so its optimising compiler would only slow the start.
QUICK_START = {"spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1"}
LOOPBACK = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}


def add_tasks(dataset: Dataset, spec_uri: XComArg | str, **task_kwargs: Any) -> BaseOperator:
    return SparkScoreOperator(dataset=dataset, application_args=[spec_uri], **task_kwargs)


def submit_outside_a_dag(dataset: Dataset, spec_uri: str, module: str) -> None:
    operator = SparkScoreOperator(dataset=dataset, task_id="job")
    try:
        operator.submit(spec_uri, module)
    except (AirflowException, AirflowFailException) as error:
        raise AvfError(str(error)) from None


class SparkScoreOperator(SparkSubmitOperator):
    """Needs no Spark connection, and no spark-submit or Python on the PATH."""

    def __init__(self, *, dataset: Dataset, **kwargs: Any) -> None:
        spark = dataset.spark
        conf = QUIET | (LOOPBACK | QUICK_START if spark.on_this_machine else {}) | spark.conf
        super().__init__(
            application=run_job.__file__, name=f"avf-{dataset.name}", conf=conf, **kwargs
        )
        self.spark = spark
        self.store = dataset.store
        self.aws_conn_id = dataset.aws_conn_id

    @task_errors()
    def execute(self, context: Context) -> None:
        assert self.application_args
        (spec_uri,) = self.application_args
        use_connection(self.aws_conn_id)
        forget_failure(spec_uri)
        if not self.spark.named:
            from avf_pipeline.cluster.job import run_if_small

            if run_if_small(spec_uri):
                return
        self.submit(spec_uri)

    def submit(self, spec_uri: str, module: str = run_job.DAILY_JOB) -> None:
        """Run `module.main(spec_uri)` under spark-submit, and wait for its end."""
        require_java()
        require_matching_client()
        with ExitStack() as stack:
            aws = stack.enter_context(job_credentials(self.aws_conn_id))
            environment = aws.environment | self._interpreters()
            conf, archives = dict(self.conf or {}), None
            if not self.spark.on_this_machine:
                conf |= {f"spark.executorEnv.{name}": value for name, value in aws.server.items()}
                environment[run_job.SEND_KEYS] = "true" if aws.has_keys else ""
                archives = self._bundle(stack)
            self._hook = _MasterHook(
                self.spark.master,
                conf=conf,
                name=self.name,
                archives=archives,
                application_args=[spec_uri, module],
                spark_binary=f"{environment['SPARK_HOME']}/bin/spark-submit",
            )
            try:
                # The hook's own env_vars become arguments on YARN and Kubernetes.
                self._hook.submit(self.application, env=environment)
            except AirflowException as error:
                raise task_error(read_failure(spec_uri) or Fault(cause=str(error))) from None

    def _interpreters(self) -> dict[str, str]:
        from avf_pipeline.cluster.bundle import BUNDLED_PYTHON

        pyspark = find_spec("pyspark")
        assert pyspark and pyspark.origin
        variables = {
            "SPARK_HOME": os.getenv("SPARK_HOME") or str(Path(pyspark.origin).parent),
            "PYSPARK_DRIVER_PYTHON": sys.executable,
            "PYSPARK_PYTHON": sys.executable,
            run_job.OWNER_PID: str(os.getpid()),
        }
        if self.spark.on_this_machine:
            return variables | {"SPARK_LOCAL_IP": os.getenv("SPARK_LOCAL_IP", "127.0.0.1")}
        return variables | ({"PYSPARK_PYTHON": BUNDLED_PYTHON} if self.spark.bundle else {})

    def _bundle(self, stack: ExitStack) -> str | None:
        """For executors elsewhere, as a file here: this Spark may have no S3 file system."""
        from avf_pipeline.cluster.bundle import UNPACKED_AS, find_bundle

        if not self.spark.bundle:
            return None
        archive = find_bundle(self.spark, self.store).archive
        return f"{stack.enter_context(storage.reading(archive))}#{UNPACKED_AS}"


class _MasterHook(SparkSubmitHook):
    """Takes the master from the data set file. With no connection, the provider picks YARN."""

    def __init__(self, master: str, **kwargs: Any) -> None:
        self._master = master
        super().__init__(**kwargs)

    def get_connection(self, conn_id: str) -> Connection:  # type: ignore[override]
        return Connection(conn_id=conn_id, conn_type="spark", host=self._master)
