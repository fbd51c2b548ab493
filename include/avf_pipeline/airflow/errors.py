"""The product's errors as Airflow's, which decide whether a task is retried."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from airflow.sdk.exceptions import AirflowException, AirflowFailException

from avf.errors import AvfError
from avf_pipeline.failure import Fault


def task_error(fault: Fault) -> Exception:
    if fault.detail:
        logging.getLogger(__name__).error("The job's error:\n%s", fault.detail)
    return (AirflowFailException if fault.permanent else AirflowException)(fault.cause)


@contextmanager
def task_errors() -> Iterator[None]:
    """Raise any `AvfError` as a task's error, with no traceback."""
    try:
        yield
    except AvfError as error:
        raise task_error(Fault.of(error)) from None
