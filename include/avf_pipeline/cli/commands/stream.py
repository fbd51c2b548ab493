import hashlib
import os
import re
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from avf import storage
from avf.errors import SettingError
from avf_pipeline.cli.commands.read_options import read_options
from avf_pipeline.cli.signals import interrupt_on_signals
from avf_pipeline.settings.read import ReadSettings

if TYPE_CHECKING:
    from avf_pipeline.settings import Dataset
    from avf_pipeline.stream.spec import StreamSpec

SECRET = re.compile("password|secret|keystore.key", re.IGNORECASE)


def _pairs(context: click.Context, option: click.Parameter, given: list[str]) -> dict[str, str]:
    if not all("=" in pair for pair in given):
        raise click.BadParameter("write NAME=VALUE")
    return dict(pair.partition("=")[::2] for pair in given)


PAIRS: dict[str, Any] = {"multiple": True, "metavar": "NAME=VALUE", "callback": _pairs}


@click.command("stream")
@click.argument("source")
@click.option("--out", required=True, metavar="DIR", help="Gets outliers/ and dead-letters/.")
@click.option("--model", metavar="FILE", help="Score against this saved model.")
@click.option("--dataset", metavar="FILE.yaml", help="Use its settings and its latest baseline.")
@click.option("--lower", type=float, metavar="SCORE", help="Flag below this, not the model's own.")
@click.option("--upper", type=float, metavar="SCORE", help="Flag above this, not the model's own.")
@click.option("--sensitive", multiple=True, metavar="COL", help="Mask its values in every output.")
@click.option("--once", is_flag=True, help="Score what has arrived, then exit.")
@click.option("--checkpoint", metavar="DIR", help="Spark's state.  [default: OUT/_checkpoint]")
@click.option(
    "--settle",
    type=click.FloatRange(0),
    default=0.5,
    metavar="SECONDS",
    help="Read a local file once it has not changed for so long.  [default: 0.5]",
)
@click.option("--kafka-option", "kafka_options", **PAIRS, help="For Spark's Kafka connector.")
@click.option("--conf", **PAIRS, help="A Spark property, such as spark.jars.")
@click.option("--emr", is_flag=True, help="Start it on the data set's EMR Serverless application.")
@read_options
def command(
    source: str,
    out: str,
    model: str | None,
    dataset: str | None,
    checkpoint: str | None,
    sensitive: tuple[str, ...],
    read: ReadSettings,
    conf: dict[str, str],
    emr: bool,
    **given: Any,
) -> None:
    """Flag the odd rows of SOURCE as they arrive.

    SOURCE is a folder, a glob, an s3:// prefix, or kafka://HOST:PORT/TOPIC. Started again with
    the same --out, the stream carries on where it stopped.
    """
    from avf_pipeline.settings import load_dataset
    from avf_pipeline.stream.spec import StreamSpec

    if not (model or dataset):
        raise click.UsageError("give --model or --dataset")
    settings = load_dataset(dataset) if dataset else None
    if settings:
        read = settings.read.model_copy(update=read.model_dump(exclude_unset=True))
        sensitive += settings.options.sensitive
        given |= {"store": settings.store, "dataset": settings.name}
    out = storage.absolute(out)
    spec = StreamSpec(
        source=source if source.startswith("kafka:") else storage.absolute(source),
        out=out,
        checkpoint=storage.absolute(checkpoint or storage.join(out, "_checkpoint")),
        model=model and storage.absolute(model),
        read=read,
        sensitive=sensitive,
        **given,
    )
    if emr:
        _start_on_emr(spec, settings, conf)
    else:
        _run_here(spec, conf)


def _run_here(spec: "StreamSpec", conf: dict[str, str]) -> None:
    from avf.spark.streaming import local_stream_session
    from avf_pipeline.stream.job import Stream, show_progress
    from avf_pipeline.stream.models import ModelWatcher

    _check_source(spec)
    show_progress()
    baselines = ModelWatcher(spec)
    spark = local_stream_session(conf, carries_rows=bool(spec.kafka))
    # In place of Spark's handler, which cancels the running batch and prints its stack trace.
    interrupt_on_signals()
    with suppress(KeyboardInterrupt):
        Stream(spec, baselines, spark).run()
        return
    sys.exit(130 if spec.once else 0)


def _check_source(spec: "StreamSpec") -> None:
    """A misspelt folder would otherwise look like a quiet stream."""
    if not spec.kafka and storage.is_local(spec.source) and not os.path.exists(spec.folder):
        raise SettingError(f"{spec.folder}: there is no such folder")


def _start_on_emr(spec: "StreamSpec", dataset: "Dataset | None", conf: dict[str, str]) -> None:
    from avf_pipeline.cluster.emr.serverless import start_streaming
    from avf_pipeline.stream.models import ModelWatcher

    if dataset is None:
        raise click.UsageError("--emr takes the application from --dataset")
    if spec.once:
        raise click.UsageError("--emr starts a stream that keeps running; leave out --once")
    places = (None if spec.kafka else spec.source, spec.out, spec.checkpoint, spec.model)
    for uri in places:
        if uri and not storage.is_s3(uri):
            raise SettingError(f"{uri}: EMR cannot reach this machine's files; use s3://")
    if any(SECRET.search(f"{name}={value}") for name, value in spec.kafka_options.items()):
        raise SettingError("--kafka-option: it would be kept in the store, so sign in with IAM")
    ModelWatcher(spec)  # Fails now, and not minutes later in a log, if there is no model.
    spark = dataset.spark.model_copy(update={"conf": dataset.spark.conf | conf})
    name = f"{dataset.name}-{hashlib.sha256(spec.out.encode()).hexdigest()[:8]}"
    text = spec.model_dump_json(exclude_defaults=True)
    job, logs = start_streaming(spark, dataset.store, name, "avf_pipeline.stream.job", text)
    click.echo(f"Job run {job.id}: {job.detail}\nLogs: {logs}")
