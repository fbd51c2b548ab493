import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pyarrow as pa

import avf
from avf import storage
from avf_pipeline.stream.files import score_file
from avf_pipeline.stream.models import ModelWatcher
from avf_pipeline.stream.spec import StreamSpec

HEADER = "id,country,channel,amount\n"


def usual(name):
    return f"{name},SE,web,20\n"


def odd(name):
    return f"{name},XX,fax,9000\n"


class Place:
    """A source, a model and an output, under the URI `root`. The model flags `odd` rows only."""

    def __init__(self, folder, root=None):
        root = root or str(folder)
        self.source, self.out, self.model = (f"{root}/{name}" for name in ("in", "out", "m.avf"))
        self.checkpoint = str(folder / "checkpoint")
        (folder / "in").mkdir(exist_ok=True)
        self.fit()

    def fit(self, **settings):
        columns = {
            "id": [f"p{row}" for row in range(200)],
            "country": ["SE", "SE", "DE", "007"] * 50,
            "channel": ["web", "shop"] * 100,
            "amount": [row / 2 for row in range(200)],
        }
        settings = {"method": "avf", "id": "id", "lower": 50} | settings
        avf.fit(pa.table(columns), **settings).save(self.model)

    def spec(self, **changes):
        given = {name: getattr(self, name) for name in ("source", "out", "checkpoint", "model")}
        return StreamSpec(**given | {"once": True, "settle": 0} | changes)

    def put(self, name, content):
        uri = f"{self.source}/{name}"
        storage.write_bytes(uri, content.encode() if isinstance(content, str) else content)
        return storage.stat(uri)

    def score(self, name, content, **changes):
        """One task's work, without Spark."""
        spec = self.spec(**changes)
        return score_file(spec, ModelWatcher(spec).latest(), self.put(name, content))

    def outliers(self):
        return self._records("outliers")

    def dead_letters(self):
        return self._records("dead-letters")

    def ids(self):
        return sorted(row["id"] for row in self.outliers())

    def everything_written(self):
        return b"".join(storage.read_bytes(file.uri) for file in storage.list_files(self.out))

    def _records(self, folder):
        files = [
            f.uri for f in storage.list_files(f"{self.out}/{folder}") if f.uri.endswith(".jsonl")
        ]
        return [json.loads(line) for uri in files for line in storage.read_bytes(uri).splitlines()]


@contextmanager
def running(*arguments):
    """`avf stream` in a process of its own. On leaving, it and all that it started get SIGKILL."""
    command = [sys.executable, "-m", "avf_pipeline", "stream", *map(str, arguments)]
    process = subprocess.Popen(command)
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for victim in [process, *psutil.Process(process.pid).children(recursive=True)]:
                with suppress(ProcessLookupError):
                    os.kill(victim.pid, signal.SIGKILL)
        process.wait()


def until(condition, alive=lambda: True, seconds=600):
    deadline = time.monotonic() + seconds
    while not condition():
        assert alive() and time.monotonic() < deadline
        time.sleep(0.02)
