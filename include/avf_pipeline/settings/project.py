"""Where a project keeps its files."""

import os
from pathlib import Path

from avf import storage

DATASETS = Path("include", "datasets")
SUITES = Path("expectations")
STATE = Path(".avf")


def project_folder(start: Path | None = None) -> Path:
    """The nearest folder at or above `start` that has include/datasets, or else `start` itself."""
    start = Path(os.path.abspath(start or os.getenv("AVF_PROJECT") or "."))
    return next((at for at in (start, *start.parents) if (at / DATASETS).is_dir()), start)


def default_store(project: Path | None = None, named: str | None = None) -> str:
    """AVF_STORE, or else the store that a data set file names, or else the project's own."""
    if override := os.getenv("AVF_STORE"):
        return storage.absolute(override).rstrip("/")
    uri = named or str(STATE / "store")
    return storage.absolute(uri, project or project_folder()).rstrip("/")


def state_folder(project: Path) -> Path:
    """It holds copies of the data, which must not be committed by accident."""
    if not storage.stat(ignore := str(project.absolute() / STATE / ".gitignore")):
        storage.write_bytes(ignore, b"*\n")
    return project / STATE


def shipped_files() -> Path:
    """The folder with the DAGs, data set files and suites that come with the package."""
    package = Path(__file__).parents[1]
    in_wheel = package / "project_files"
    return in_wheel if in_wheel.is_dir() else package.parents[1]
