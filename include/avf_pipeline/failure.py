"""A failed job leaves its cause beside its spec, since a cluster's logs come late or never."""

import traceback

from pydantic import BaseModel

from avf import storage
from avf.errors import AvfError, DataError, SettingError

LONGEST_DETAIL = 20_000


class Failure(BaseModel):
    cause: str
    permanent: bool
    """The data or a setting is at fault, so that a retry cannot help."""
    detail: str = ""
    """An unexpected error's traceback. It may quote data, so it is for logs only."""


def record_failure(spec_uri: str, error: Exception) -> None:
    if isinstance(error, AvfError):
        failure = Failure(cause=str(error), permanent=isinstance(error, DataError | SettingError))
    else:
        failure = Failure(
            cause=f"the Spark job failed with {type(error).__name__}; see the task's log",
            permanent=False,
            detail="".join(traceback.format_exception(error))[:LONGEST_DETAIL],
        )
    storage.write_bytes(_uri(spec_uri), failure.model_dump_json().encode())


def read_failure(spec_uri: str) -> Failure | None:
    content = storage.read_bytes(_uri(spec_uri))
    return Failure.model_validate_json(content) if content else None


def forget_failure(spec_uri: str) -> None:
    storage.delete(_uri(spec_uri))


def _uri(spec_uri: str) -> str:
    return f"{spec_uri}.failure"
