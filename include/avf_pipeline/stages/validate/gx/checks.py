"""Running a suite, with the answers that Great Expectations would give on all rows at once."""

from collections.abc import Sequence

import pyarrow as pa
from great_expectations.expectations.expectation import Expectation

from avf.counting.roles import user_columns
from avf.table.rows import Rows
from avf_pipeline.outcome import CheckResult
from avf_pipeline.stages.validate.gx.pieces import cut, work
from avf_pipeline.stages.validate.gx.plan import PlannedCheck, Reach
from avf_pipeline.stages.validate.results import CheckCount, add_up, result_of

MAX_WHOLE_COLUMN_ROWS = 200_000_000


def run_checks(
    suite: Sequence[Expectation], rows: Rows, sensitive: Sequence[str] = ()
) -> list[CheckResult]:
    names = user_columns(rows.schema)
    schema = pa.schema(rows.schema.field(name) for name in names)
    checks = dict(enumerate(PlannedCheck.of(expectation, schema) for expectation in suite))
    counts: dict[int, list[CheckCount]] = {place: [] for place in checks}
    runnable = {}
    for place, check in checks.items():
        absent = [name for name in check.columns if name not in names]
        if absent and check.reach is not Reach.NAMES:
            observed = f"there is no column {absent[0]}"
            counts[place] = [CheckCount(passed=False, observed=observed, is_schema_only=True)]
        elif check.reach is Reach.COLUMN and rows.count > MAX_WHOLE_COLUMN_ROWS:
            cause = f"it takes whole columns, of at most {MAX_WHOLE_COLUMN_ROWS:,} rows"
            counts[place] = [CheckCount(error=cause)]
        else:
            runnable[place] = check
    for found in rows.engine.map(work, list(cut(runnable, rows, schema)), "Validating"):
        for place, counted in found.items():
            counts[place].append(counted)
    return [result_of(checks[at], _merge(checks[at], counts[at]), rows, sensitive) for at in checks]


def _merge(check: PlannedCheck, counts: list[CheckCount]) -> CheckCount:
    for counted in counts:
        if counted.error is not None or counted.failing is None:
            counted.is_schema_only |= check.reach is Reach.NAMES
            return counted
    return add_up(counts, getattr(check.expectation, "mostly", 1))
