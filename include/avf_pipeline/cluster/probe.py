"""The job of `avf doctor --job`: the least work that needs all that a real job needs."""

import platform
from importlib import import_module

from pydantic import BaseModel

from avf import storage
from avf.errors import StorageError
from avf.table.engine import Engine

MODULE = __name__


class Probe(BaseModel):
    """The job's spec."""

    answer: str
    """Where an executor writes what it runs on."""
    source_file: str | None = None
    """A file of the source, where a real job might read such files."""


def main(spec_uri: str, engine: Engine | None = None) -> None:
    _read_spec(spec_uri)
    from avf.spark.engine import Spark

    (engine or Spark()).map(_on_executor, [spec_uri], "Probing")


def _on_executor(spec_uri: str) -> None:
    for module in ("avf_pipeline.cluster.job", "avf_pipeline.stages.validate.gx.checks"):
        import_module(module)
    probe = _read_spec(spec_uri)
    if probe.source_file:
        with storage.open_input(probe.source_file) as file:
            file.read(1)
    storage.list_files(spec_uri.rpartition("/")[0])
    storage.write_bytes(probe.answer, b"")
    storage.delete(probe.answer)
    found = f"Python {platform.python_version()} on {platform.machine()}"
    storage.update(probe.answer, lambda _: found.encode())


def _read_spec(uri: str) -> Probe:
    if not (content := storage.read_bytes(uri)):
        raise StorageError(f"{uri}: the job does not see this file of the store")
    return Probe.model_validate_json(content)
