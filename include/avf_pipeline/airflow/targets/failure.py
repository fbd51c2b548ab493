"""A failed Spark job as a failed task."""

from airflow.sdk.exceptions import AirflowException, AirflowFailException

from avf_pipeline.launch.failure import read_failure


def task_failure(spec_uri: str, fallback: str) -> Exception:
    """The job's own cause where it left one. A fault of the data or a setting is not retried."""
    failure = read_failure(spec_uri)
    if failure is None:
        return AirflowException(fallback)
    return (AirflowFailException if failure.permanent else AirflowException)(failure.cause)
