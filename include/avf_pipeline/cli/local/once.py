"""One run of a data set's real DAG, followed to its end."""

import datetime as dt
import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from avf import storage
from avf.errors import AvfError
from avf_pipeline.cli.credentials import job_service
from avf_pipeline.cli.local import environment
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


def run_dag(
    path: Path, dataset: Dataset, days: list[dt.date], on_progress: Callable[[Progress], None]
) -> Ended:
    project, key = project_folder(path.parent), new_attempt()
    state = state_folder(project)
    home, log = state / "once" / key, state / "logs" / f"{key}.log"
    storage.write_bytes(str(log), b"")
    home.mkdir(parents=True)
    store = Store(dataset.store)
    run_uri = store.run_file(dataset.name, run_id(key), "run.json")
    conf = {"date": str(days[0]), "to": str(days[-1]), "run_key": key}
    own = {"AVF_DATASET": os.path.abspath(path), "AIRFLOW__CORE__DEFAULT_TASK_RETRY_DELAY": "1"}
    command = ["-P", "-m", "avf_pipeline.airflow.once", dag_id(dataset.name), json.dumps(conf)]
    with log.open("ab") as output:
        airflow = subprocess.Popen(
            [sys.executable, *command],
            env=environment(project, home) | own,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        _follow(airflow, store.run_file(dataset.name, run_id(key), "progress.json"), on_progress)
        told = storage.read_bytes(str(home / "cause")) or b"Airflow stopped before the run's end"
    finally:
        interrupted = airflow.poll() is None
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(airflow.pid, signal.SIGKILL)
        airflow.communicate()
        shutil.rmtree(home, ignore_errors=True)
        if interrupted and dataset.spark.on_emr:
            _cancel_jobs(dataset, key)
        # So that an interrupted run does not hold up `avf clean`. A job elsewhere may live on.
        if dataset.spark.on_this_machine:
            with suppress(AvfError):
                Run.read(run_uri).update(finished=True)
    return Ended(run_uri, log, told.decode() if airflow.returncode else None)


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
