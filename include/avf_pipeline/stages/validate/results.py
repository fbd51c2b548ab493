"""A check, what it counted, and the result that is published for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from avf.counting.roles import user_columns
from avf.errors import SettingError
from avf.options import ROW
from avf.results import MASK
from avf.table.rows import Rows
from avf.table.values import as_text, whole
from avf_pipeline.outcome import CheckResult
from avf_pipeline.stages.validate.columns import fresh
from avf_pipeline.stages.validate.wording import describe, shortened

SAMPLES = 5
SAMPLE_COLUMNS = 12
SAMPLE_CELL_LENGTH = 200

NOT_NULL = "expect_column_values_to_not_be_null"
UNIQUE = "expect_column_values_to_be_unique"
UNIQUE_TOGETHER = "expect_compound_columns_to_be_unique"
ROW_COUNT = "expect_table_row_count_to_be_between"
_SILENT_ON_VALUES = (NOT_NULL, UNIQUE, UNIQUE_TOGETHER)
"""The number of rows that fail these says nothing of what a column holds."""


@dataclass(frozen=True)
class Check:
    kind: str
    """The type of its expectation in Great Expectations."""
    settings: dict[str, Any]
    subject: tuple[str, ...]
    """The columns that it is about."""
    columns: tuple[str, ...]
    """Those, and the ones that its row condition reads."""
    blocking: bool
    description: str | None


@dataclass
class CheckCount:
    passed: bool = True
    considered: int = 0
    failing: int | None = None
    """None for a check that is not about single rows."""
    positions: list[int] = field(default_factory=list)
    """Of the first failing rows."""
    observed: Any = None
    is_schema_only: bool = False
    """What was observed comes from no cell, so it needs no mask."""
    error: str | None = None
    """The check could not run, which says nothing of the data."""


def add_up(counts: Sequence[CheckCount], mostly: float = 1) -> CheckCount:
    """The count of a check of single rows, from those of its parts."""
    considered = sum(count.considered for count in counts)
    failing = sum(count.failing or 0 for count in counts)
    passed = not failing or (considered - failing) / considered >= mostly
    positions = sorted(at for count in counts for at in count.positions)
    return CheckCount(passed, considered, failing, positions[:SAMPLES])


def result_of(check: Check, count: CheckCount, rows: Rows, sensitive: Sequence[str]) -> CheckResult:
    masked = any(name in sensitive for name in check.columns)
    result = CheckResult(
        description=check.description
        or describe(check.kind, check.subject, check.settings, masked),
        severity="blocking" if check.blocking else "warning",
        passed=count.passed and count.error is None,
        column=check.subject[0] if check.subject else None,
    )
    if count.error is not None:
        cause = MASK if masked else " ".join(count.error.split())[:300]
        result.observed = f"could not run: {cause}"
        if check.blocking:
            raise SettingError(f"The check '{result.description}' {result.observed}")
    elif count.failing is None:
        if count.observed is not None:
            hidden = masked and not count.is_schema_only
            result.observed = MASK if hidden else shortened(count.observed)
    elif masked and (check.kind not in _SILENT_ON_VALUES or check.columns != check.subject):
        result.observed = MASK
    else:
        result.observed = f"{count.failing:,} of {count.considered:,} rows"
        result.failing_rows = count.failing
        # To list the rows that fail a check of a masked column would tell what they hold there.
        if not count.passed and not masked:
            shown = list(dict.fromkeys([*check.columns, *user_columns(rows.schema)]))
            shown = shown[: max(SAMPLE_COLUMNS, len(check.columns))]
            result.samples = _samples(rows, np.array(count.positions), shown, sensitive)
    return result


def _samples(
    rows: Rows, positions: np.ndarray, names: list[str], sensitive: Sequence[str]
) -> list[dict[str, str | None]]:
    samples = []
    for chunk in rows.chunks:
        inside = positions[(positions >= chunk.start) & (positions < chunk.start + chunk.count)]
        if len(inside):
            table = fresh(chunk).take(inside - chunk.start, names)
            text = pa.table({name: as_text(whole(table[name])) for name in [ROW, *names]})
            samples += text.to_pylist()
    return [
        {
            name: MASK if name in sensitive else cell and cell[:SAMPLE_CELL_LENGTH]
            for name, cell in sample.items()
        }
        for sample in samples
    ]
