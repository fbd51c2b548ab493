"""Room for files that are needed only while a day is read."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from avf import storage
from avf.table.engine import Engine, Threads
from avf_pipeline.store import WHOLE
from avf_pipeline.store.run import Run


@contextmanager
def scratch_folder(run: Run, engine: Engine) -> Iterator[str]:
    """On this machine, or in the store where a cluster's workers have to reach it."""
    if isinstance(engine, Threads):
        with tempfile.TemporaryDirectory(prefix="avf-") as folder:
            yield folder
        return
    folder = run.store.attempt_folder(run.name, WHOLE, "scratch")
    try:
        yield folder
    finally:
        for file in storage.list_files(folder):
            storage.delete(file.uri)
