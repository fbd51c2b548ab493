"""How large a job's driver and executors are, and how many executors it may have.

The work is done in Python, whose memory Spark counts as overhead. No row enters the JVM.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from avf import storage

CELLS_PER_EXECUTOR = 1_000_000_000
"""A minute or two of its work, which is about what starting another would cost."""
MOST_EXECUTORS = 32
COUNT_KEYS = re.compile(r"spark\.(executor\.instances|dynamicAllocation\..*)")


@dataclass(frozen=True)
class Worker:
    cores: int
    heap_gb: int
    python_gb: int
    disk_gb: int = 20

    @property
    def memory_gb(self) -> int:
        return self.heap_gb + self.python_gb

    def conf(self, role: str, chosen: Mapping[str, str]) -> dict[str, str]:
        """Nothing if the user has sized this role: a mix of two sizes may be one that EMR lacks."""
        conf = {
            f"spark.{role}.cores": str(self.cores),
            f"spark.{role}.memory": f"{self.heap_gb}g",
            f"spark.{role}.memoryOverhead": f"{self.python_gb}g",
        }
        return {} if conf.keys() & chosen.keys() else conf


DRIVER = Worker(cores=2, heap_gb=2, python_gb=6)
# Two of these and YARN's own container fit a node of 16 GB.
SCORING = Worker(cores=2, heap_gb=1, python_gb=4)
# A uniqueness check peaks near 3 GB a core, and some archives are unpacked on disk.
INGESTING = Worker(cores=2, heap_gb=1, python_gb=8, disk_gb=100)


@dataclass(frozen=True)
class Workload:
    cells: int = 0
    """Of the largest day. Days are done one after another."""
    ingests: bool = False
    """The job reads and validates source files, whose cells no one has counted yet."""

    @classmethod
    def of_spec(cls, spec_uri: str) -> Self:
        from avf_pipeline.store.cache import StageCache
        from avf_pipeline.store.run import Run

        if not storage.stat(spec_uri):
            return cls()  # The job reports it.
        run = Run.read(spec_uri)
        return cls(max(StageCache(run).cells_to_read(), default=0), bool(run.deferred))

    @property
    def executor(self) -> Worker:
        return INGESTING if self.ingests else SCORING

    def conf(self, chosen: Mapping[str, str], room: float = math.inf) -> dict[str, str]:
        """Executor properties where there is `room` for so many. The user's `chosen` ones stand."""
        wanted = MOST_EXECUTORS if self.ingests else math.ceil(self.cells / CELLS_PER_EXECUTOR)
        count = max(1, int(min(wanted, MOST_EXECUTORS, room)))
        limit = {"spark.dynamicAllocation.maxExecutors": str(count)}
        if counts_executors(chosen):
            count, limit = MOST_EXECUTORS, {}
        # Executors come as tasks queue up, so those present at the start are no guide to how finely
        # work should be split.
        splits = {"spark.default.parallelism": str(count * self.executor.cores)}
        return self.executor.conf("executor", chosen) | limit | splits | dict(chosen)


def counts_executors(conf: Mapping[str, str]) -> bool:
    return any(map(COUNT_KEYS.fullmatch, conf))
