import signal

import pytest
from click.testing import CliRunner

from avf import storage
from avf_pipeline.cli import main
from avf_pipeline.cluster.bundle import Bundle, build, code_files
from avf_pipeline.cluster.emr.serverless import start_streaming
from avf_pipeline.settings.spark import SparkSettings
from avf_pipeline.stream.spec import StreamSpec
from tests.emr.conftest import emr, emr_server, linked_libraries, script, scripted_bundle, store
from tests.emr.nodes import PYTHON, Node
from tests.emr.support import create_target
from tests.pipeline.support import Project
from tests.stream.support import HEADER, Place, odd, running, until

__all__ = ["emr", "emr_server", "linked_libraries", "script", "scripted_bundle", "store"]


def avf_stream(*arguments):
    return CliRunner().invoke(main, ["stream", *map(str, arguments)])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in --out out", "give --model or --dataset"),
        ("typo --out out --model m.avf", "typo: there is no such folder"),
        ("in --out out --model typo.avf", "typo.avf: no such model"),
        ("in --out in/out --model m.avf", "--out is inside"),
        ("**/*.jsonl --out out --model m.avf", "--out is inside"),
        ("in --out out --model m.avf --once --sensitive contry", "did you mean 'country'"),
        ("in --out out --model m.avf --upper 1", "all rows would be flagged"),
        ("kafka://127.0.0.1:9 --out out --model m.avf", "kafka://HOST:PORT/TOPIC"),
        ("kafka://127.0.0.1:9/t --out out --model m.avf --kafka-option minPartitions=9", "twice"),
        ("in --out out --model m.avf --emr", "from --dataset"),
    ],
)
def test_faults_are_named_before_spark_starts(place, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    done = avf_stream(*arguments.split())
    assert done.exit_code and message in done.output


@pytest.mark.emr
def test_emr_gets_a_streaming_job_with_the_data_sets_settings(
    emr, store, script, scripted_bundle, tmp_path
):
    place = Place(tmp_path, store)
    spark = create_target("emr-serverless") | {"bundle": scripted_bundle}
    project = Project(tmp_path, store, spark=spark, sensitive="id", read={"delimiter": ";"})
    common = ("--model", place.model, "--dataset", project.file, "--emr", "--conf", "a=b")
    assert "use s3://" in avf_stream(place.source, "--out", tmp_path, *common).output

    done = avf_stream(place.source, "--out", place.out, *common)
    assert done.exit_code == 0, done.output
    (request,) = emr.sent("StartJobRun")
    spec_uri, module = request["jobDriver"]["sparkSubmit"]["entryPointArguments"]
    spec = StreamSpec.model_validate_json(storage.read_bytes(spec_uri))
    assert (request["mode"], module) == ("STREAMING", "avf_pipeline.stream.job")
    assert (spec.sensitive, spec.read.delimiter) == (("id",), ";")
    assert spec.checkpoint == f"{place.out}/_checkpoint"


@pytest.mark.slow
@pytest.mark.emr
def test_the_bundle_runs_a_stream_under_spark_submit(emr, store, linked_libraries, tmp_path):
    """The checkpoint is local, since this Spark has no S3 file system."""
    import pyspark

    place, bundle = Place(tmp_path, store), Bundle(f"{store}/bundle")
    build.upload(bundle, code_files(), linked_libraries, PYTHON)
    emr.node = Node(tmp_path / "node", emr.endpoint, pyspark.__path__[0])
    spark = SparkSettings(**create_target("emr-serverless"), bundle=bundle.uri)
    spec = place.spec(once=False).model_dump_json(exclude_defaults=True)
    start_streaming(spark, store, "payments", "avf_pipeline.stream.job", spec)
    place.put("a.csv", HEADER + odd("a"))
    until(place.outliers, emr.alive)
    assert place.ids() == ["a"]


@pytest.mark.slow
@pytest.mark.spark
def test_sigterm_stops_it_cleanly(place):
    place.put("a.csv", HEADER + odd("a"))
    with running(place.source, "--out", place.out, "--model", place.model) as process:
        until(place.outliers, lambda: process.poll() is None)
        process.send_signal(signal.SIGTERM)
        assert process.wait(120) == 0
