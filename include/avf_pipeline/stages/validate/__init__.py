"""Check each day against its Great Expectations suite, or the built-in checks."""

from dataclasses import replace
from functools import partial

from avf.counting.roles import check_names
from avf.table.engine import Engine
from avf_pipeline.outcome import CheckResult
from avf_pipeline.stages.ingest.typed import load_converted
from avf_pipeline.stages.validate.builtin import run_builtin_checks
from avf_pipeline.store.cache import StageCache
from avf_pipeline.store.manifest import Record
from avf_pipeline.store.run import Faults, Run

CHECKS = "checks.json"


def validate(run: Run, engine: Engine) -> None:
    cache = StageCache(run)
    faults: Faults = {}
    days = cache.passed("ingest", sorted(run.ingested))
    for day in run.tracked("Validating", days):
        with run.catching_faults(faults, day):
            ingested = run.ingested[day]
            record = cache.found("validate", day) or run.store.once(
                run.name,
                day,
                cache.wanted("validate", day),
                partial(_check, run, ingested, engine),
            )
            # With a misspelt sensitive column, even the failing rows must not be shown.
            if day in run.days and (record.done or run.recipe.options.sensitive):
                converted = load_converted(ingested)
                check_names(converted.arrow_schema.names, converted.masking(run.recipe.options))
    run.end_stage("validate", faults)


def load_checks(record: Record) -> list[CheckResult]:
    return record.read(CHECKS, list[CheckResult])


def _check(run: Run, ingested: Record, engine: Engine, record: Record) -> None:
    converted = load_converted(ingested)
    options, rows = converted.masking(run.recipe.options), converted.rows(engine)
    if not set(options.sensitive) <= set(rows.schema.names):
        # Any column may be the missing sensitive one.
        options = replace(options, sensitive=tuple(rows.schema.names))
    if run.suite is None:
        checks = run_builtin_checks(rows, options)
    else:
        # Great Expectations takes seconds to import, and a rerun has no need of it.
        from avf_pipeline.stages.validate.gx.checks import run_checks
        from avf_pipeline.stages.validate.gx.suites import parse_suite

        checks = run_checks(parse_suite(run.suite, run.suite_uri), rows, options.sensitive)
    record.write(CHECKS, checks)
    if blocking := [check for check in checks if check.severity == "blocking" and not check.passed]:
        first = blocking[0]
        others = f", and {len(blocking) - 1} more" if len(blocking) > 1 else ""
        record.stop("invalid", f"Failed check: {first.description} ({first.observed}){others}")
