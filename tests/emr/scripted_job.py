"""Takes the place of `avf_pipeline.cluster.job` in a bundle: a quick process, steered by files."""

import fcntl
import os
import time
from pathlib import Path

from avf import errors


def main(spec_uri):
    folder = Path(os.environ["SCRIPT"])
    with (folder / "lock").open("w") as lock, (folder / "runs").open("a", buffering=1) as runs:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            (folder / "overlap").touch()
        print(spec_uri, file=runs)
        while (folder / "hold").exists():
            time.sleep(0.02)
        if (folder / "fail").exists():
            kind, _, message = (folder / "fail").read_text().partition(": ")
            if kind == "crash":
                os._exit(137)
            raise getattr(errors, kind)(message)
