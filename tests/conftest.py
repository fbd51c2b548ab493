import logging
import os
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Set before any client is imported, so that nothing a test starts can leave this machine.
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    SPARK_LOCAL_IP="127.0.0.1",
    GX_ANALYTICS_ENABLED="false",
    # A short-lived JVM spends half of its time in the optimising compiler.
    JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1",
)
for name in ("AVF_STORE", "AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3"):
    os.environ.pop(name, None)

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.getenv("AVF_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public data sets are not here; AVF_TEST_DATA names their folder")
    return folder


@pytest.fixture(scope="session")
def spark():
    from avf.spark.engine import local_session

    # It logs its last connection's end after pytest has closed the log.
    logging.getLogger("py4j").setLevel(logging.WARNING)
    session = local_session()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def aws_endpoint():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def bucket(aws_endpoint, monkeypatch):
    """The URI of an empty bucket on the loopback S3 server."""
    import boto3

    monkeypatch.setenv("AWS_ENDPOINT_URL", aws_endpoint)
    name = f"test-{uuid.uuid4().hex[:12]}"
    boto3.client("s3").create_bucket(Bucket=name)
    return f"s3://{name}"
