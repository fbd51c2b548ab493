"""The `local` target: spark-submit from the Airflow worker, to local[*] or any other master."""

from __future__ import annotations

import os
import sys
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING, Any

from airflow.providers.apache.spark.hooks.spark_submit import SparkSubmitHook
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import BaseOperator, Connection
from airflow.sdk.exceptions import AirflowException

from avf import storage
from avf.spark.java import require_java
from avf_pipeline.airflow.targets.connection import job_environment, use_connection
from avf_pipeline.airflow.targets.failure import settings_are_final, task_failure
from avf_pipeline.cluster.launch import run_job
from avf_pipeline.failure import forget_failure

if TYPE_CHECKING:
    from airflow.sdk import Context, XComArg

    from avf_pipeline.settings import Dataset

QUIET = {"spark.ui.enabled": "false", "spark.log.level": "WARN"}
# No row enters the JVM, so its optimising compiler would only slow the start.
QUICK_START = {"spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1"}
LOOPBACK = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}


def add_tasks(dataset: Dataset, spec_uri: XComArg | str, **task_kwargs: Any) -> BaseOperator:
    return SparkScoreOperator(dataset=dataset, application_args=[spec_uri], **task_kwargs)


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

    @settings_are_final()
    def execute(self, context: Context) -> None:
        require_java()
        assert self.application_args
        (spec_uri,) = self.application_args
        use_connection(self.aws_conn_id)
        forget_failure(spec_uri)
        aws = job_environment(self.aws_conn_id)
        environment = {**os.environ, **aws, **self._interpreters()}
        with ExitStack() as files:
            self._hook = _MasterHook(
                self.spark.master,
                conf=self.conf,
                name=self.name,
                application_args=[spec_uri],
                spark_binary=f"{environment['SPARK_HOME']}/bin/spark-submit",
                **({} if self.spark.on_this_machine else self._for_executors(aws, files)),
            )
            try:
                # The hook's own env_vars become arguments on YARN and Kubernetes.
                self._hook.submit(self.application, env=environment)
            except AirflowException as error:
                raise task_failure(spec_uri, str(error)) from None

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

    def _for_executors(self, aws: dict[str, str], files: ExitStack) -> dict[str, str]:
        """Executors elsewhere get the bundle, and credentials by a file only this user reads."""
        from avf_pipeline.cluster.bundle import UNPACKED_AS, find_bundle

        options = {}
        if self.spark.bundle:
            bundle = find_bundle(self.spark, self.store)
            archive = files.enter_context(storage.reading(bundle.archive))
            options["archives"] = f"{archive}#{UNPACKED_AS}"
        if aws:
            file = files.enter_context(NamedTemporaryFile("w", suffix=".conf"))  # noqa: SIM115
            file.writelines(f"spark.executorEnv.{name}={value}\n" for name, value in aws.items())
            file.flush()
            options["properties_file"] = file.name
        return options


class _MasterHook(SparkSubmitHook):
    """Takes the master from the data set file. With no connection, the provider picks YARN."""

    def __init__(self, master: str, **kwargs: Any) -> None:
        self._master = master
        super().__init__(**kwargs)

    def get_connection(self, conn_id: str) -> Connection:  # type: ignore[override]
        return Connection(conn_id=conn_id, conn_type="spark", host=self._master)

    def _build_spark_common_args(self) -> list[str]:
        # A properties file would otherwise take the place of the site's spark-defaults.conf.
        keep_defaults = ["--load-spark-defaults"] if self._properties_file else []
        return super()._build_spark_common_args() + keep_defaults
