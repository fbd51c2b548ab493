"""Runs day 3 of a data set, killing each task halfway through its 1st write, then its 2nd, ...

After each kill, what is published must be whole: the old result or the new one. It forks, so that
dozens of kills cost one start of Python, and so it is a program of its own, with no threads.
"""

import itertools
import os
import signal
import sys
from pathlib import Path

from avf import storage
from avf_pipeline.cluster import job
from avf_pipeline.settings import load_dataset
from avf_pipeline.stages.workflow import Workflow
from avf_pipeline.store import Store, read_outcome
from avf_pipeline.store.run import Run
from tests.pipeline.support import day


def survives(task, fatal_write):
    if child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, -signal.SIGKILL)
        return code == 0
    writes, replace = itertools.count(), Path.replace

    def dying(path, target):
        if next(writes) == fatal_write:
            if path.stat().st_nlink == 1:  # A link is made whole or not at all.
                os.truncate(path, path.stat().st_size // 2)
            os.kill(os.getpid(), signal.SIGKILL)
        return replace(path, target)

    Path.replace = dying
    task()
    sys.exit(0)


def check_published(store):
    outcome = read_outcome(store.manifest("payments", day(3)).published.summary)
    assert outcome.rows.scored in (200, 300), outcome.headline
    assert all(storage.stat(uri) for uri in outcome.files.values())
    assert storage.read_bytes(outcome.files["report"]).rstrip().endswith(b"</html>")


if __name__ == "__main__":
    dataset = load_dataset(sys.argv[1])
    workflow = Workflow(dataset, [day(3)], "killed")
    uri = workflow.resolve()
    tasks = {
        "ingest": workflow.ingest,
        "validate": workflow.validate,
        "plan": workflow.plan,
        "score": lambda: job.run_if_small(Run.read(uri).spec),
        "evaluate": workflow.evaluate,
        "publish": workflow.publish,
    }
    for name, task in tasks.items():
        kills = 0
        while not survives(task, kills):
            check_published(Store(dataset.store))
            kills += 1
        print(name, kills, flush=True)
