"""`spark-submit run_job.py SPEC_URI`: the script that starts the job on any target."""

import os
import sys
import threading
import time

import psutil

from avf.errors import AvfError
from avf_pipeline.failure import record_failure

OWNER_PID = "AVF_OWNER_PID"


def main(spec_uri: str) -> None:
    threading.Thread(target=_exit_when_abandoned, daemon=True).start()
    try:
        from avf_pipeline.cluster import job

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
    main(sys.argv[1])
