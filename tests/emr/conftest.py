import os
import tempfile
import uuid
from pathlib import Path
from types import SimpleNamespace

import boto3
import pytest
from botocore.loaders import create_loader

from avf import storage
from avf_pipeline.cluster.bundle import Bundle, build, code_files
from avf_pipeline.settings.spark import SparkSettings
from tests.emr.harness import Emr
from tests.emr.nodes import PYTHON, Node
from tests.emr.support import EMR_TARGETS, Attempt, Script, create_target, link_libraries

MODEL_LOADER = create_loader()
# Importing Airflow writes to its home.
os.environ.setdefault("AIRFLOW_HOME", tempfile.mkdtemp(prefix="avf-airflow-"))


@pytest.fixture(scope="session")
def emr_server():
    server = Emr()
    yield server
    server.close()


@pytest.fixture
def emr(emr_server, monkeypatch):
    """EMR and S3. A request past one of AWS's limits fails the test."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", emr_server.endpoint)
    # Most of each new client's time goes to parsing AWS's models and to naming its caller.
    monkeypatch.setattr("botocore.session.create_loader", lambda _: MODEL_LOADER)
    hook = "airflow.providers.amazon.aws.hooks.base_aws.AwsGenericHook"
    monkeypatch.setattr(f"{hook}._get_caller", lambda _: "test")
    yield emr_server
    violations = emr_server.violations
    emr_server.reset(None)
    storage.disconnect_all()
    assert not violations


@pytest.fixture
def store(emr):
    name = f"store-{uuid.uuid4().hex[:12]}"
    boto3.client("s3").create_bucket(Bucket=name)
    return f"s3://{name}/avf"


@pytest.fixture(scope="session")
def linked_libraries(tmp_path_factory):
    return link_libraries(tmp_path_factory.mktemp("bundle") / "lib")


@pytest.fixture(scope="session")
def scripted_bundle(emr_server, linked_libraries):
    """The real launcher and entry script around a job that takes a fraction of a second."""
    needed = (
        "avf/__init__",
        "avf/errors",
        "avf/storage/",
        "avf_pipeline/__",
        "avf_pipeline/cluster/__",
        "avf_pipeline/cluster/launch",
        "avf_pipeline/failure",
    )
    code = {name: path for name, path in code_files().items() if name.startswith(needed)}
    code["avf_pipeline/cluster/job.py"] = Path(__file__).with_name("scripted_job.py")
    bundle = Bundle("s3://scripted/bundle")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", emr_server.endpoint)
        boto3.client("s3").create_bucket(Bucket="scripted")
        build.upload(bundle, code, linked_libraries, PYTHON)
    return bundle.uri


@pytest.fixture
def script(emr, tmp_path):
    """Steers the scripted job. Two of them at once fail the test."""
    script = Script(tmp_path / "script")
    emr.node = Node(tmp_path / "node", emr.endpoint, SCRIPT=str(script.folder))
    yield script
    assert not script.overlapped


@pytest.fixture(params=EMR_TARGETS)
def target(request):
    return request.param


@pytest.fixture
def dataset(target, store, script, scripted_bundle):
    spark = SparkSettings(**create_target(target), bundle=scripted_bundle)
    return SimpleNamespace(name="payments", store=store, spark=spark, aws_conn_id=None)


@pytest.fixture
def attempt(dataset, emr):
    emr.calls.clear()
    return lambda spec="spec.json", **how: Attempt(dataset, f"{dataset.store}/{spec}", **how)
