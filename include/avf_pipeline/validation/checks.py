"""Running a suite, with the answers that Great Expectations would give on all rows at once."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from great_expectations.expectations.expectation import Expectation

from avf.errors import SettingError
from avf.options import ROW
from avf.results import MASK
from avf.roles import user_columns
from avf.rows import Rows
from avf.values import as_text, whole
from avf_pipeline.outcome import CheckResult
from avf_pipeline.validation.judge import SAMPLES, Tally
from avf_pipeline.validation.pieces import cut, fresh, work
from avf_pipeline.validation.plan import Check, Reach, shortened

MAX_WHOLE_COLUMN_ROWS = 200_000_000
SAMPLE_COLUMNS = 12
SAMPLE_CELL_LENGTH = 200


def run_checks(
    suite: Sequence[Expectation], rows: Rows, sensitive: Sequence[str] = ()
) -> list[CheckResult]:
    names = user_columns(rows.schema)
    schema = pa.schema(rows.schema.field(name) for name in names)
    checks = dict(enumerate(Check.of(expectation, schema) for expectation in suite))
    tallies: dict[int, list[Tally]] = {place: [] for place in checks}
    runnable = {}
    for place, check in checks.items():
        absent = [name for name in check.columns if name not in names]
        if absent and check.reach is not Reach.NAMES:
            tallies[place] = [Tally(passed=False, observed=f"there is no column {absent[0]}")]
        elif check.reach is Reach.COLUMN and rows.count > MAX_WHOLE_COLUMN_ROWS:
            cause = f"it takes whole columns, of at most {MAX_WHOLE_COLUMN_ROWS:,} rows"
            tallies[place] = [Tally(error=cause)]
        else:
            runnable[place] = check
    for found in rows.engine.map(work, list(cut(runnable, rows, schema)), "Validating"):
        for place, tally in found.items():
            tallies[place].append(tally)
    return [_result(checks[at], _merge(checks[at], tallies[at]), rows, sensitive) for at in checks]


def _merge(check: Check, tallies: list[Tally]) -> Tally:
    unmergeable = (tally for tally in tallies if tally.error is not None or tally.failing is None)
    if first := next(unmergeable, None):
        return first
    if check.reach not in (Reach.ROWS, Reach.KEYS, Reach.COLUMN):
        return Tally(passed=tallies[0].passed, observed=tallies[0].observed)
    considered = sum(tally.considered for tally in tallies)
    failing = sum(tally.failing or 0 for tally in tallies)
    mostly = getattr(check.expectation, "mostly", 1)
    passed = not failing or (considered - failing) / considered >= mostly
    positions = sorted(at for tally in tallies for at in tally.positions)
    return Tally(passed, considered, failing, positions[:SAMPLES])


def _result(check: Check, tally: Tally, rows: Rows, sensitive: Sequence[str]) -> CheckResult:
    masked = any(name in sensitive for name in check.columns)
    if tally.error is not None:
        cause = MASK if masked else " ".join(tally.error.split())[:300]
        result = check.result(False, f"could not run: {cause}", masked)
        if result.severity == "blocking":
            raise SettingError(f"The check '{result.description}' {result.observed}")
        return result
    if tally.failing is None:
        hidden = masked and check.reach is not Reach.NAMES
        observed = "" if tally.observed is None else MASK if hidden else shortened(tally.observed)
        return check.result(tally.passed, observed, masked)
    result = check.result(tally.passed, f"{tally.failing:,} of {tally.considered:,} rows", masked)
    result.failing_rows = tally.failing
    if not tally.passed:
        shown = list(dict.fromkeys([*check.columns, *user_columns(rows.schema)]))
        shown = shown[: max(SAMPLE_COLUMNS, len(check.columns))]
        result.samples = _samples(rows, np.array(tally.positions), shown, sensitive)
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
