"""`spark-submit run_job.py SPEC_URI [MODULE]`: calls `MODULE.main(SPEC_URI)` on any target."""

import os
import sys
import threading
import time
from importlib import import_module

import psutil

from avf.errors import AvfError
from avf_pipeline.failure import record_failure

OWNER_PID = "AVF_OWNER_PID"
SEND_KEYS = "AVF_SEND_KEYS"
"""Set where the executors have no credentials but those that the driver gives them."""
DAILY_JOB = "avf_pipeline.cluster.job"


def main(spec_uri: str, module: str = DAILY_JOB) -> None:
    threading.Thread(target=_exit_when_abandoned, daemon=True).start()
    try:
        job = import_module(module)
        if os.getenv(SEND_KEYS):
            from avf.spark.engine import Spark
            from avf_pipeline.cluster.launch.keys import SendingKeys

            job.main(spec_uri, SendingKeys(Spark()))
        else:
            job.main(spec_uri)
    except Exception as error:
        record_failure(spec_uri, error)
        if isinstance(error, AvfError):
            sys.exit(f"Error: {error}")
        raise


def _exit_when_abandoned() -> None:
    """A killed JVM or Airflow task would leave this process to run on beside its own retry."""
    jvm, owner = os.getppid(), int(os.getenv(OWNER_PID, os.getpid()))
    while os.getppid() == jvm and psutil.pid_exists(owner):
        time.sleep(0.5)
    os._exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
