"""Check each ingested day against the data set's Great Expectations suite."""

from functools import partial

from pydantic import TypeAdapter

from avf import storage
from avf.engine import Engine
from avf.roles import check_names
from avf_pipeline.ingestion.typed import load_converted
from avf_pipeline.lineage import Lineage
from avf_pipeline.outcome import CheckResult
from avf_pipeline.run import Faults, Run
from avf_pipeline.store import read_committed
from avf_pipeline.store.manifest import Record

CHECKS = TypeAdapter(list[CheckResult])


def validate(run: Run, engine: Engine) -> None:
    lineage = Lineage(run)
    faults: Faults = {}
    days = lineage.passed("ingest", sorted(run.ingested))
    for day in run.tracked("Validating", days):
        with run.guarding(faults, day):
            ingested = run.ingested[day]
            record = lineage.found("validate", day) or run.store.once(
                run.name,
                day,
                lineage.wanted("validate", day),
                partial(_check, run, ingested, engine),
            )
            # With a misspelt sensitive column, even the failing rows must not be shown.
            if day in run.days and (record.done or run.recipe.options.sensitive):
                check_names(load_converted(ingested).arrow_schema.names, run.recipe.options)
    run.settle("validate", faults)


def load_checks(record: Record) -> list[CheckResult]:
    return CHECKS.validate_json(read_committed(record.file("checks.json")))


def _check(run: Run, ingested: Record, engine: Engine, record: Record) -> None:
    # Great Expectations takes seconds to import, and a rerun has no need of it.
    from avf_pipeline.validation.checks import run_checks
    from avf_pipeline.validation.suites import default_suite, parse_suite

    options, rows = run.recipe.options, load_converted(ingested).rows(engine)
    if run.suite is None:
        suite = default_suite(rows.schema, options)
    else:
        suite = parse_suite(run.suite, run.suite_uri)
    checks = run_checks(suite, rows, options.sensitive)
    storage.write_bytes(record.file("checks.json"), CHECKS.dump_json(checks))
    if blocking := [check for check in checks if check.severity == "blocking" and not check.passed]:
        first = blocking[0]
        others = f", and {len(blocking) - 1} more" if len(blocking) > 1 else ""
        record.stop("invalid", f"Failed check: {first.description} ({first.observed}){others}")
