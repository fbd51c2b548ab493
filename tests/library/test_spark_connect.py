"""Against a real Spark Connect server on loopback. The client has no SparkContext."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pyspark
import pytest
from pyspark.ml import Pipeline

import avf
from avf.errors import DataError
from avf.spark import AVF
from tests.library.tables import every_type, payments
from tests.library.test_spark_ml import added, expected, on_spark

pytestmark = [pytest.mark.spark, pytest.mark.slow]


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    from pyspark.sql.connect.session import SparkSession

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        Path(pyspark.__file__).parent / "bin" / "spark-submit",
        "--class=org.apache.spark.sql.connect.service.SparkConnectServer",
        "--master=local[2]",
        "--conf=spark.ui.enabled=false",
        "--conf=spark.connect.grpc.binding.address=127.0.0.1",
        f"--conf=spark.connect.grpc.binding.port={port}",
        "spark-internal",
    ]
    paths = os.pathsep.join(map(os.path.abspath, sys.path))
    settings = {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    environment = os.environ | settings | {"PYTHONPATH": paths}
    server = subprocess.Popen(command, cwd=tmp_path_factory.mktemp("server"), env=environment)
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
            # The client retries until the server is up.
            session = SparkSession(f"sc://127.0.0.1:{port}")
            yield session
            session.stop()
    finally:
        server.terminate()
        server.wait()


def test_a_pipeline_fits_and_scores_as_in_process(remote, tmp_path):
    table = every_type()
    frame = on_spark(remote, table, tmp_path / "rows.parquet")
    fitted = Pipeline(stages=[AVF(lowerQuantile=0.2, categoricalCols=["day"])]).fit(frame)
    scorer = avf.fit(table, lower_quantile=0.2, categorical="day")
    assert added(fitted.transform(frame)) == expected(scorer, table)


def test_a_sampled_fit_with_feedback_is_the_same_model(remote, tmp_path):
    table = payments(90_000)
    cuts = [(0, 5000), (5000, 5000), (5000, 90_000)]
    parts = [on_spark(remote, table[a:b], tmp_path / f"{a}-{b}.parquet") for a, b in cuts]
    answers = [row % 3 == 0 for row in range(9)]
    model = AVF().fit(parts[0].union(parts[1]).union(parts[2]))
    model = model.with_feedback(parts[0].limit(9), answers)
    scorer = avf.fit(table).with_feedback(table[:9], answers)
    assert added(model.transform(parts[0])) == expected(scorer, table[:5000])


def test_faults_are_named(remote):
    with pytest.raises(DataError, match="no rows"):
        AVF().fit(remote.range(0))
