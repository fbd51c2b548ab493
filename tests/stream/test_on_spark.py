import json
import signal
import threading
from pathlib import Path

import pytest

from avf.errors import SettingError
from avf_pipeline.stream.job import Stream
from avf_pipeline.stream.models import ModelWatcher
from tests.stream.support import HEADER, Place, odd, running, until, usual

pytestmark = pytest.mark.spark

KAFKA_COLUMNS = "topic string, partition int, offset long, timestamp timestamp, value binary"


def stream(spark, place, **changes):
    spec = place.spec(**changes)
    return Stream(spec, ModelWatcher(spec), spark)


def test_a_running_stream_takes_up_new_files_and_a_new_model(spark, place):
    thread = threading.Thread(target=stream(spark, place, once=False).run)
    thread.start()
    try:
        place.put("corrupt.parquet", b"PAR1 and no more")
        place.put("1.csv", HEADER + usual("a") + odd("b"))
        until(place.outliers, thread.is_alive)
        place.fit(lower=1000)
        place.put("later/2.csv", HEADER + usual("c"))
        until(lambda: len(place.outliers()) > 1, thread.is_alive)
    finally:
        for query in spark.streams.active:
            query.stop()
        thread.join()
    assert (place.ids(), len(place.dead_letters())) == (["b", "c"], 1)
    assert len({row["avf_model"] for row in place.outliers()}) == 2


def test_source_model_and_output_on_s3(spark, bucket, aws_endpoint, tmp_path, monkeypatch):
    monkeypatch.setitem(spark.sparkContext.environment, "AWS_ENDPOINT_URL", aws_endpoint)
    place = Place(tmp_path, bucket)
    for name in "ab":
        place.put(f"{name}.csv", HEADER + odd(name))
        stream(spark, place).run()
    assert place.ids() == ["a", "b"]
    with pytest.raises(SettingError, match="give --checkpoint"):
        stream(spark, place, checkpoint=f"{bucket}/checkpoint").run()


def test_kafka_shaped_messages_survive_a_repeated_batch(spark, place, tmp_path):
    """A file source with Kafka's columns stands in for the connector."""
    row = {"id": "a", "country": "XX", "channel": "fax", "amount": 9000}
    values = [json.dumps(row | {"country": "SE"}), "{not json", None, json.dumps(row)]
    messages = [
        ("pay", 3, 40 + at, None, value and bytearray(value.encode()))
        for at, value in enumerate(values)
    ]
    frame = spark.createDataFrame(messages, KAFKA_COLUMNS).coalesce(1)
    frame.withColumn("timestamp", frame["offset"].cast("timestamp")).write.parquet(
        str(tmp_path / "t")
    )
    topic = spark.readStream.schema(KAFKA_COLUMNS).parquet(str(tmp_path / "t"))

    stream(spark, place).follow_messages(topic)
    for commit in Path(place.checkpoint, "messages", "commits").iterdir():
        commit.unlink()
    place.fit(lower=60)
    again = stream(spark, place)
    again.follow_messages(topic)

    (outlier,) = place.outliers()
    assert outlier["avf_model"] == again.baselines.latest().name
    assert (outlier["avf_source"], outlier["avf_row"], outlier["amount"]) == ("pay/3", 43, 9000)
    assert [(d["avf_row"], d["text"]) for d in place.dead_letters()] == [
        (41, "{not json"),
        (42, ""),
    ]


def test_a_missing_kafka_connector_is_named(spark, place):
    with pytest.raises(SettingError, match="no Kafka connector"):
        stream(spark, place, source="kafka://127.0.0.1:9/pay").run()


def test_kill_9_loses_nothing_and_writes_nothing_twice(spark, place):
    names = [f"f{number:02}" for number in range(60)]
    for name in names:
        place.put(f"{name}.csv", HEADER + usual("a") * 5 + odd(name) + "1,2,3,4,5,6\n")
    arguments = ("--out", place.out, "--model", place.model, "--checkpoint", place.checkpoint)
    with running(place.source, *arguments) as process:
        until(lambda: len(place.outliers()) >= 3, lambda: process.poll() is None)
    assert process.returncode == -signal.SIGKILL
    assert len(place.outliers()) < len(names)

    stream(spark, place).run()
    assert place.ids() == names
    assert sorted(Path(letter["avf_source"]).stem for letter in place.dead_letters()) == names
