"""A failed Spark job as a failed task."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from airflow.sdk.exceptions import AirflowException, AirflowFailException

from avf.errors import SettingError
from avf_pipeline.failure import read_failure


@contextmanager
def settings_are_final() -> Iterator[None]:
    """No retry mends a wrong setting."""
    try:
        yield
    except SettingError as error:
        raise AirflowFailException(str(error)) from None


def task_failure(spec_uri: str, fallback: str) -> Exception:
    """The job's own cause where it left one. A fault of the data or a setting is not retried."""
    failure = read_failure(spec_uri)
    if failure is None:
        return AirflowException(fallback)
    if failure.detail:
        logging.getLogger(__name__).error("The job's error:\n%s", failure.detail)
    return (AirflowFailException if failure.permanent else AirflowException)(failure.cause)
