"""One run of a data set's real DAG, followed to its end."""

import datetime as dt
import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from avf import storage
from avf.errors import AvfError
from avf_pipeline.cli.credentials import job_service
from avf_pipeline.cli.local import environment
from avf_pipeline.cli.local.homes import temporary_home
from avf_pipeline.settings import Dataset, project_folder
from avf_pipeline.settings.dataset import dag_id
from avf_pipeline.settings.project import state_folder
from avf_pipeline.store import Store, new_attempt
from avf_pipeline.store.run import Progress, Run, run_id


@dataclass(frozen=True)
class Ended:
    run_uri: str
    log: Path
    cause: str | None
    """None if the run succeeded."""


@contextmanager
def run_dag(
    path: Path, dataset: Dataset, days: list[dt.date], on_progress: Callable[[Progress], None]
) -> Iterator[Ended]:
    """Yields when the DAG has ended. Until the block does, `avf clean` spares the run's days."""
    project, key = project_folder(path.parent), new_attempt()
    log = state_folder(project) / "logs" / f"{key}.log"
    storage.write_bytes(str(log), b"")
    log.chmod(0o600)  # A traceback may quote a cell.
    run_file = Store(dataset.store).run_file
    run_uri, progress = (
        run_file(dataset.name, run_id(key), f) for f in ("run.json", "progress.json")
    )
    conf = {"date": str(days[0]), "to": str(days[-1]), "run_key": key}
    own = {"AVF_DATASET": os.path.abspath(path), "AIRFLOW__CORE__DEFAULT_TASK_RETRY_DELAY": "1"}
    command = ["-P", "-m", "avf_pipeline.airflow.once", dag_id(dataset.name), json.dumps(conf)]
    job_may_live_on = not dataset.spark.on_this_machine
    try:
        with temporary_home(project, key) as home, log.open("ab") as output:
            airflow = subprocess.Popen(
                [sys.executable, *command],
                env=environment(project, home) | own,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            try:
                _follow(airflow, progress, on_progress)
            finally:
                if _kill(airflow) and dataset.spark.on_emr:
                    _cancel_jobs(dataset, key)
            cause = storage.read_bytes(str(home / "cause"))
        job_may_live_on &= airflow.returncode != 0 and cause is None
        cause = cause or b"Airflow stopped before the run's end"
        yield Ended(run_uri, log, cause.decode() if airflow.returncode else None)
    finally:
        if not job_may_live_on:
            with suppress(AvfError):
                Run.read(run_uri).update(finished=True)


def _kill(airflow: subprocess.Popen) -> bool:
    """End Airflow and all that it started. True if it was still running."""
    running = airflow.poll() is None
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(airflow.pid, signal.SIGKILL)
    airflow.communicate()
    return running


def _cancel_jobs(dataset: Dataset, key: str) -> None:
    from avf_pipeline.cluster.emr.jobs import name_prefix

    for job in job_service(dataset).stop_all(name_prefix(dataset.name, dataset.store, key)):
        print(f"Cancelled EMR job {job.id}", file=sys.stderr)


def _follow(airflow: subprocess.Popen, uri: str, on_progress: Callable[[Progress], None]) -> None:
    while airflow.poll() is None:
        with suppress(AvfError):  # The run itself reports a store that cannot be read.
            if content := storage.read_bytes(uri):
                on_progress(Progress.model_validate_json(content))
        with suppress(subprocess.TimeoutExpired):
            airflow.wait(0.5)
