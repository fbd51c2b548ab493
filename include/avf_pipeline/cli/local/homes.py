"""The Airflow home of each `avf run`, in `.avf/once/`. A run holds a lock on its own."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from avf.errors import StorageError
from avf_pipeline.settings.project import STATE

HOMES = STATE / "once"


@contextmanager
def temporary_home(project: Path, key: str) -> Iterator[Path]:
    remove_dead_homes(project)
    home = project / HOMES / key
    try:
        # The lock comes before the folder, which would otherwise pass for a dead one.
        held = _lock(home).acquire()
        home.mkdir(mode=0o700)
    except OSError as error:
        raise StorageError(f"{home}: {error.strerror}") from error
    with held:
        try:
            yield home
        finally:
            _remove(home)


def remove_dead_homes(project: Path) -> None:
    """Those of runs that were killed too hard to remove their own."""
    for home in (project / HOMES).glob("*/"):
        with suppress(OSError), _lock(home):  # A lock that is held times out, with an OSError.
            _remove(home)


def _lock(home: Path) -> FileLock:
    return FileLock(f"{home}.lock", timeout=0)


def _remove(home: Path) -> None:
    shutil.rmtree(home, ignore_errors=True)
    Path(f"{home}.lock").unlink(missing_ok=True)
