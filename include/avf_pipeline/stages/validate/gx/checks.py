"""Running a suite, with the answers that Great Expectations would give on all rows at once."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from great_expectations.expectations.expectation import Expectation

from avf.counting.roles import user_columns
from avf.errors import SettingError
from avf.options import ROW
from avf.results import MASK
from avf.table.rows import Rows
from avf.table.values import as_text, whole
from avf_pipeline.outcome import CheckResult
from avf_pipeline.stages.validate.gx.judge import SAMPLES, CheckCount
from avf_pipeline.stages.validate.gx.pieces import cut, fresh, work
from avf_pipeline.stages.validate.gx.plan import PlannedCheck, Reach, shortened

MAX_WHOLE_COLUMN_ROWS = 200_000_000
SAMPLE_COLUMNS = 12
SAMPLE_CELL_LENGTH = 200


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
            counts[place] = [CheckCount(passed=False, observed=f"there is no column {absent[0]}")]
        elif check.reach is Reach.COLUMN and rows.count > MAX_WHOLE_COLUMN_ROWS:
            cause = f"it takes whole columns, of at most {MAX_WHOLE_COLUMN_ROWS:,} rows"
            counts[place] = [CheckCount(error=cause)]
        else:
            runnable[place] = check
    for found in rows.engine.map(work, list(cut(runnable, rows, schema)), "Validating"):
        for place, counted in found.items():
            counts[place].append(counted)
    return [_result(checks[at], _merge(checks[at], counts[at]), rows, sensitive) for at in checks]


def _merge(check: PlannedCheck, counts: list[CheckCount]) -> CheckCount:
    unmergeable = (
        counted for counted in counts if counted.error is not None or counted.failing is None
    )
    if first := next(unmergeable, None):
        return first
    if check.reach not in (Reach.ROWS, Reach.KEYS, Reach.COLUMN):
        return CheckCount(passed=counts[0].passed, observed=counts[0].observed)
    considered = sum(counted.considered for counted in counts)
    failing = sum(counted.failing or 0 for counted in counts)
    mostly = getattr(check.expectation, "mostly", 1)
    passed = not failing or (considered - failing) / considered >= mostly
    positions = sorted(at for counted in counts for at in counted.positions)
    return CheckCount(passed, considered, failing, positions[:SAMPLES])


def _result(
    check: PlannedCheck, counted: CheckCount, rows: Rows, sensitive: Sequence[str]
) -> CheckResult:
    masked = any(name in sensitive for name in check.columns)
    if counted.error is not None:
        cause = MASK if masked else " ".join(counted.error.split())[:300]
        result = check.result(False, f"could not run: {cause}", masked)
        if result.severity == "blocking":
            raise SettingError(f"The check '{result.description}' {result.observed}")
        return result
    if counted.failing is None:
        hidden = masked and check.reach is not Reach.NAMES
        observed = (
            "" if counted.observed is None else MASK if hidden else shortened(counted.observed)
        )
        return check.result(counted.passed, observed, masked)
    result = check.result(
        counted.passed, f"{counted.failing:,} of {counted.considered:,} rows", masked
    )
    result.failing_rows = counted.failing
    if not counted.passed:
        shown = list(dict.fromkeys([*check.columns, *user_columns(rows.schema)]))
        shown = shown[: max(SAMPLE_COLUMNS, len(check.columns))]
        result.samples = _samples(rows, np.array(counted.positions), shown, sensitive)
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
