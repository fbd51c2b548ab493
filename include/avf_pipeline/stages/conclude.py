"""Fail the run unless every day has a passing status."""

from avf.errors import DataError
from avf_pipeline.outcome import PASSING, Outcome
from avf_pipeline.stages.publish import bare_outcome
from avf_pipeline.store import read_outcome
from avf_pipeline.store.run import Run

DAYS_NAMED = 5


def conclude(run: Run) -> None:
    passing = {day for day, edition in run.published.items() if edition.status in PASSING}
    bad = [day for day in run.days if day not in passing]
    lines = [
        f"{run.name} {outcome.date} is {outcome.status}: {outcome.headline}"
        for outcome in outcomes(run.model_copy(update={"days": bad[:DAYS_NAMED]}))
    ]
    if len(bad) > DAYS_NAMED:
        lines.append(f"and {len(bad) - DAYS_NAMED} more days")
    if lines:
        raise DataError("\n".join(lines))
    if cause := run.crashes.get("notify") or run.crashes.get("publish"):
        raise DataError(cause)


def outcomes(run: Run) -> list[Outcome]:
    """What stands for each day of the run. A day that could not even be published has failed."""
    found = []
    for day in run.days:
        if day in run.published:
            found.append(read_outcome(run.published[day].summary))
            continue
        fault = run.faults.get("publish", {}).get(day)
        crash = run.crashes.get("resolve") or run.crashes.get("publish")
        cause = fault.cause if fault else crash or "see the publish task's log"
        found.append(bare_outcome(run, day, "failed", f"It could not be published: {cause}"))
    return found
