"""A failed job leaves its cause beside its spec, since a cluster's logs come late or never."""

from pydantic import BaseModel

from avf import storage
from avf.errors import AvfError, DataError, SettingError

LONGEST_CAUSE = 4000


class Failure(BaseModel):
    cause: str
    permanent: bool
    """The data or a setting is at fault, so that a retry cannot help."""


def record_failure(spec_uri: str, error: Exception) -> None:
    cause = str(error) if isinstance(error, AvfError) else f"{type(error).__name__}: {error}"
    permanent = isinstance(error, DataError | SettingError)
    failure = Failure(cause=cause[:LONGEST_CAUSE], permanent=permanent)
    storage.write_bytes(_uri(spec_uri), failure.model_dump_json().encode())


def read_failure(spec_uri: str) -> Failure | None:
    content = storage.read_bytes(_uri(spec_uri))
    return Failure.model_validate_json(content) if content else None


def forget_failure(spec_uri: str) -> None:
    storage.delete(_uri(spec_uri))


def _uri(spec_uri: str) -> str:
    return f"{spec_uri}.failure"
