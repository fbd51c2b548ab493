"""`avf doctor --job`: one tiny real job on the data set's target."""

import datetime as dt
import time
import uuid
from collections.abc import Callable

from avf import storage
from avf.errors import AvfError, StorageError
from avf_pipeline.cli.credentials import job_service, load_airflow_quietly
from avf_pipeline.cluster import probe
from avf_pipeline.cluster.bundle import find_bundle
from avf_pipeline.cluster.emr.jobs import Submission, name_prefix
from avf_pipeline.failure import read_failure
from avf_pipeline.settings import Dataset
from avf_pipeline.settings.dataset import for_day
from avf_pipeline.sources.files.find import matching_files

LIMIT_HOURS = 0.5
DAYS_BACK = 7


def run_probe(dataset: Dataset, report: Callable[[str], None]) -> str:
    """Describe what the job found, or raise its cause. Leaves no file, and no job running."""
    folder = storage.join(dataset.store, "doctor", uuid.uuid4().hex)
    spec = probe.Probe(answer=storage.join(folder, "answer"), source_file=_source_file(dataset))
    spec_uri = storage.join(folder, "spec.json")
    storage.write_bytes(spec_uri, spec.model_dump_json().encode())
    try:
        if dataset.spark.on_emr:
            _on_emr(dataset, spec_uri, report)
        else:
            load_airflow_quietly()
            from avf_pipeline.airflow.targets.local import submit_outside_a_dag

            submit_outside_a_dag(dataset, spec_uri, probe.MODULE)
        answer = storage.read_bytes(spec.answer)
    finally:
        for file in storage.list_files(folder):
            storage.delete(file.uri)
    if not answer:
        raise StorageError(f"the job's executor does not write to the same {dataset.store}")
    source = f", and read {spec.source_file}" if spec.source_file else ""
    return f"an executor with {answer.decode()} read and wrote the store{source}"


def _on_emr(dataset: Dataset, spec_uri: str, report: Callable[[str], None]) -> None:
    spark = dataset.spark.model_copy(update={"timeout_hours": LIMIT_HOURS})
    service = job_service(dataset.model_copy(update={"spark": spark}))
    name = name_prefix(dataset.name, spec_uri) + "doctor"
    submission = Submission(name, find_bundle(spark, dataset.store), spec_uri, module=probe.MODULE)
    try:
        job, shown = service.describe(service.start(submission, [])), ""
        while job.alive:
            if job.detail != shown:
                report(f"{job.id} is {(shown := job.detail)}")
            time.sleep(min(spark.poll_seconds, 10))
            job = service.describe(job.id)
    except BaseException:
        service.stop_all(name)
        raise
    if job.state != "succeeded":
        fault = read_failure(spec_uri)
        # The probe touches no cell, so a library's own message is safe to show.
        cause = fault and (fault.detail.strip().rpartition("\n")[2] or fault.cause)
        raise AvfError(f"{cause or job.detail} (logs: {service.logs(job.id)})")


def _source_file(dataset: Dataset) -> str | None:
    """A recent one, if the job would read a day that is too large for the worker."""
    if not storage.is_s3(dataset.location) or dataset.worker_limit is None:
        return None
    days = (dt.date.today() - dt.timedelta(back) for back in range(DAYS_BACK + 1))
    for uri in dict.fromkeys(for_day(dataset.location, day) for day in days):
        if files := matching_files(uri):
            return files[0].uri
    return None
