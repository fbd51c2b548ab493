"""Write the Spark job's spec, unless there is nothing for Spark to do."""

from avf import storage
from avf_pipeline.lineage import Lineage
from avf_pipeline.run import Run
from avf_pipeline.store import new_attempt


def plan(run: Run) -> str | None:
    """The spec is the run as it now stands, which is all that the job needs."""
    lineage = Lineage(run)
    valid = lineage.passed("validate", run.days)
    waiting = [day for day in run.days if day in run.deferred]
    incomplete = lineage.unsummarised(valid) or set(run.history(valid)) & set(run.deferred)
    spec = None
    if waiting or incomplete or lineage.unscored():
        spec = run.file(f"plan-{new_attempt()}", "spec.json")
        storage.write_bytes(spec, run.to_bytes())
        run.tell("Starting Spark")
    run.update(spec=spec, faults=run.faults | {"score": {}})
    return spec
