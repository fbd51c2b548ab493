"""Write the spec of the `score` task's job, unless there is nothing to score."""

from avf import storage
from avf_pipeline.store import new_attempt
from avf_pipeline.store.cache import StageCache
from avf_pipeline.store.run import Run


def plan(run: Run) -> str | None:
    """The spec is the run as it now stands, which is all that the job needs."""
    cache = StageCache(run)
    valid = cache.passed("validate", run.days)
    waiting = [day for day in run.days if day in run.deferred]
    incomplete = cache.unsummarised(valid) or set(run.history(valid)) & set(run.deferred)
    spec = None
    if waiting or incomplete or cache.unscored():
        spec = run.file(f"plan-{new_attempt()}", "spec.json")
        storage.write_bytes(spec, run.to_bytes(spec))
    run.update(spec=spec, faults=run.faults | {"score": {}})
    return spec
