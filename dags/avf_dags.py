"""Finds the odd rows of a day or a file, and publishes a report: see the run's **Report** tab.

- **To run a day, or a range:** trigger the DAG and fill in the form. A range is scored in one job.
- **To take in late or corrected files:** trigger the day again. Only what changed is rebuilt.
- **To recover from `no_data`, `invalid` or `failed`:** mend the cause that the report gives, then
  clear the run, whole or only its failed tasks.
- **To use changed settings:** trigger again, or clear `ingest` and its downstream.

Every task is safe to retry or clear. Days can run in any order, since each run builds the history
that it lacks. A bad day never destroys that day's last good report.
"""

from airflow.sdk import DAG, chain

from avf_pipeline.airflow import forms, policy
from avf_pipeline.airflow.tasks import Tasks
from avf_pipeline.settings import load_datasets
from avf_pipeline.settings.dataset import ANY_FILE_DAG, dag_id


def wire(tasks: Tasks) -> None:
    """Each stage runs however the one before it ended, so that bad days are published too."""
    stage = tasks.stage
    plan = stage("plan")
    start_spark, score = tasks.score(plan)
    chain(stage("resolve"), *tasks.wait(), stage("ingest"), stage("validate"), plan, start_spark)
    chain(score, stage("evaluate"), tasks.publish(), stage("notify"), stage("conclude"))


# avf_broken_files.py reports the files that do not load, so that they cannot hide the rest.
datasets, _ = load_datasets(policy.project(__file__))
for dataset in datasets:
    with DAG(
        dag_id(dataset.name),
        description=dataset.description or f"The odd rows of {dataset.name}",
        schedule=policy.timetable(dataset),
        params=forms.days_form(),
        doc_md=__doc__,
        **policy.common(dataset),
    ):
        wire(Tasks(dataset))

if not policy.one_dataset_only():
    any_file = forms.AnyFile(policy.project(__file__))
    with DAG(
        ANY_FILE_DAG,
        description="The odd rows of any file, scored against itself",
        schedule=None,
        params=any_file.form(),
        doc_md=__doc__,
        **policy.common(any_file.defaults),
    ):
        wire(Tasks(any_file.defaults, any_file.filled_in))
