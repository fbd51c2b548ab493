"""Whether an error is worth a retry, and how a Spark job hands its error to its task."""

import logging
import traceback
from typing import Literal, Self

from pydantic import BaseModel

from avf import storage
from avf.errors import AvfError, DataError, SettingError

log = logging.getLogger(__name__)
LONGEST_CAUSE, LONGEST_DETAIL = 300, 20_000


class Fault(BaseModel):
    """An error, as the reports and the retries need it."""

    cause: str
    kind: Literal["data", "setting", "transient"] = "transient"
    detail: str = ""
    """An unexpected error's traceback. It may quote data, so it is for logs only."""

    @classmethod
    def of(cls, error: BaseException, masked: bool = True) -> Self:
        """A library's message may quote a cell, so it is left out where any is `masked`."""
        if isinstance(error, DataError):
            return cls(cause=str(error), kind="data")
        if isinstance(error, SettingError):
            return cls(cause=str(error), kind="setting")
        if isinstance(error, AvfError):
            return cls(cause=str(error))
        log.error("Unexpected error", exc_info=error)
        text = "see the task's log" if masked else str(error).strip()[:LONGEST_CAUSE]
        return cls(cause=f"{type(error).__name__}: {text}")

    @property
    def permanent(self) -> bool:
        """The data or a setting is wrong, so that a retry cannot help."""
        return self.kind != "transient"


def record_failure(spec_uri: str, error: Exception) -> None:
    """Leave the job's error beside its spec, since a cluster's logs come late or never."""
    fault = Fault.of(error)
    if not isinstance(error, AvfError):
        fault.detail = "".join(traceback.format_exception(error))[:LONGEST_DETAIL]
    storage.write_bytes(_uri(spec_uri), fault.model_dump_json().encode())


def read_failure(spec_uri: str) -> Fault | None:
    content = storage.read_bytes(_uri(spec_uri))
    return Fault.model_validate_json(content) if content else None


def forget_failure(spec_uri: str) -> None:
    storage.delete(_uri(spec_uri))


def _uri(spec_uri: str) -> str:
    return f"{spec_uri}.failure"
