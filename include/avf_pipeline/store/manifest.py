"""What the store knows of one day. Writing it is the only way to commit anything."""

import hashlib
import json
from typing import Any, Literal, Self

from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python

from avf.errors import SettingError
from avf_pipeline.outcome import SCORED, Status

FORMAT_VERSION = 1


def fingerprint(*causes: Any) -> str:
    """Names a piece of work by everything that decides its result."""
    text = json.dumps(to_jsonable_python(causes), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


class Versioned(BaseModel):
    format_version: int = FORMAT_VERSION

    @classmethod
    def parse(cls, content: bytes, uri: str) -> Self:
        try:
            parsed = cls.model_validate_json(content)
        except ValidationError:
            raise SettingError(f"{uri}: damaged; delete it and run the day again") from None
        if parsed.format_version != FORMAT_VERSION:
            raise SettingError(f"{uri}: written by another version of avf-pipeline")
        return parsed

    def to_bytes(self) -> bytes:
        return self.model_dump_json().encode()


class Record(BaseModel):
    """One stage's finished work. Equal fingerprints mean equal work, so it is never replaced."""

    stage: str
    fingerprint: str
    status: Literal["done", "no_data", "invalid"] = "done"
    cause: str = ""
    content: str = ""
    """Identifies the data that this holds, or was made from."""
    folder: str = ""
    """Where the attempt wrote."""
    borrows: list[str] = []
    """The folders of other records that its files refer to."""
    cells: int = 0

    def file(self, name: str) -> str:
        return f"{self.folder}/{name}"

    def stop(self, status: Literal["no_data", "invalid"], cause: str) -> Self:
        self.status, self.cause = status, cause
        return self

    @property
    def done(self) -> bool:
        return self.status == "done"


class Head(BaseModel):
    """The latest look at the source."""

    seen: int
    """When, in nanoseconds. An older look never replaces a newer one."""
    content: str
    records: list[str]


class Edition(BaseModel):
    """One publication of a day."""

    fingerprint: str
    order: tuple[int, int]
    """When its run looked at the source, and when it was made."""
    run: str
    folder: str
    status: Status
    headline: str
    model: str | None = None
    inputs: dict[str, str] = {}
    """The content of its own day and of each day of its window, as it saw them."""
    records: list[str] = []

    @property
    def summary(self) -> str:
        return f"{self.folder}/summary.json"

    @property
    def report(self) -> str:
        return f"{self.folder}/report.html"

    @property
    def good(self) -> bool:
        return self.status in SCORED


class Manifest(Versioned):
    records: dict[str, Record] = {}
    head: Head | None = None
    published: Edition | None = None
    last_good: Edition | None = None
