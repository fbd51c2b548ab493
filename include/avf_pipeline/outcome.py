"""What is published for a day or a scan: the content of summary.json."""

from typing import Any, Literal

from pydantic import BaseModel

from avf.results import Analysis, Metrics

FORMAT_VERSION = 1

Status = Literal["ok", "review", "learning", "closed", "no_data", "invalid", "failed"]
SCORED: tuple[Status, ...] = ("ok", "review", "learning")
PASSING: tuple[Status, ...] = (*SCORED, "closed")
"""A run succeeds if every one of its days has one of these."""


class RowCounts(BaseModel):
    received: int = 0
    scored: int = 0
    rejected: int = 0


class InputFile(BaseModel):
    name: str
    first_row: int
    """The `avf_row` of its first row."""
    rows: int


class RejectedRow(BaseModel):
    file: str
    line: int
    cause: str


class CheckResult(BaseModel):
    """One Great Expectations check."""

    description: str
    severity: Literal["blocking", "warning"]
    passed: bool
    observed: str = ""
    column: str | None = None
    failing_rows: int | None = None
    samples: list[dict[str, str | None]] = []


class Precision(BaseModel):
    """How good earlier reports were, by the answers given on their rows."""

    days: int
    ranked: int
    """The rows that those days' reports ranked."""
    answered: int
    """The ranked rows that were marked fine or bad."""
    bad: int
    missed: int
    """The rows marked bad that were not ranked."""
    precision: float | None
    """The share of the answered rows that were bad."""
    text: str


class Outcome(BaseModel):
    format_version: int = FORMAT_VERSION
    dataset: str
    date: str | None = None
    """None for a scan."""
    status: Status
    headline: str
    """One plain sentence. Where nothing was scored, it gives the cause."""
    method: str
    rows: RowCounts = RowCounts()
    metrics: Metrics | None = None
    change_from_previous_day: dict[str, float] | None = None
    files: dict[str, str] = {}
    """Absolute paths or URIs: report, outliers, findings, scores, rejected, model, summary."""
    notices: list[str] = []
    """From reading the input; `analysis.notices` has the detector's."""
    inputs: list[InputFile] = []
    rejected: list[RejectedRow] = []
    """The first 20."""
    checks: list[CheckResult] = []
    failed_stage: str | None = None
    settings: dict[str, Any] = {}
    """The settings really used, with no secret."""
    dataset_file: str | None = None
    """The data set file's path, for the commands that a page offers. None for a single file."""
    last_good_day: str | None = None
    """Where nothing was scored: the nearest earlier day that was."""
    answers: dict[str, list[str]] = {}
    """The ids of the stored answers that the day used, by kind."""
    past_precision: Precision | None = None
    run_url: str | None = None
    created: str
    analysis: Analysis | None = None
    """Present when the status is one of `SCORED`."""
