"""The `score` task's job. Every target runs it with one argument: the URI of a spec."""

from collections.abc import Callable

from avf import storage
from avf.errors import StorageError
from avf.table.engine import Engine
from avf_pipeline.cluster.processes import engine_for
from avf_pipeline.stages.ingest import ingest
from avf_pipeline.stages.score import SMALL_DAY_CELLS, score
from avf_pipeline.stages.validate import validate
from avf_pipeline.store.cache import StageCache
from avf_pipeline.store.run import Run


def main(spec_uri: str, engine: Engine | None = None) -> None:
    """Each day is committed as it is done, so running a spec again does only what is left."""
    if engine is None:
        from avf.spark.engine import Spark

        engine = Spark()
    run = Run.read(spec_uri)
    stages: list[Callable[[Run, Engine], None]] = [ingest, validate] if run.deferred else []
    errors = []
    for stage in [*stages, score]:
        try:
            stage(run, engine)
        except StorageError as error:  # It concerns some days. The others go on.
            errors.append(error)
    if errors:
        raise errors[0]


def run_if_small(spec_uri: str) -> bool:
    """Run the job on this worker, with no Spark, unless one of the days it must read is large."""
    run = Run.read(spec_uri)
    cells = StageCache(run).cells_to_read()
    if run.deferred or max(cells, default=0) > SMALL_DAY_CELLS:
        run.report_progress("Starting Spark")
        return False
    # Other processes would lack a connection's credentials, and threads can all wait for S3.
    with engine_for(len(cells) if storage.is_local(spec_uri) else 1) as engine:
        main(spec_uri, engine)
    return True
