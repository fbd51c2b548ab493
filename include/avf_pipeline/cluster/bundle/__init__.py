"""The job and its libraries, packed for a cluster that has only Spark and Python.

A bundle's address is a hash of our code and its requirements. A task works out the address from the
code it runs itself, so the cluster never runs another version than Airflow does. The libraries'
exact versions are no part of it: the cluster's Python may need others than Airflow's.
"""

import hashlib
import re
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import avf
import avf_pipeline
from avf import storage
from avf.errors import SettingError
from avf_pipeline.settings.spark import SparkSettings

UNPACKED_AS = "environment"
SCRIPT = "avf_pipeline/cluster/launch/run_job.py"
BUNDLED_PYTHON = f"./{UNPACKED_AS}/bin/python"
# The cluster brings Spark, and has no use for Airflow, the bundle's builder or a database driver.
LEFT_OUT = re.compile(r"apache-airflow.*|pyspark.*|uv|loky|adbc-.*")
UNUSED_CODE = {"__pycache__", "airflow", "project_files"}


@dataclass(frozen=True)
class Bundle:
    """A folder with the archive and, beside it, the script that spark-submit is given."""

    uri: str

    @property
    def archive(self) -> str:
        """Written last: where it exists, the bundle is whole."""
        return storage.join(self.uri, "environment.tar.gz")

    @property
    def script(self) -> str:
        return storage.join(self.uri, "run_job.py")

    @property
    def built_from(self) -> str:
        """The library versions that were installed where it was built."""
        return storage.join(self.uri, "built-from.txt")


def bundle_of_this_code(spark: SparkSettings, store: str) -> Bundle:
    content = hashlib.sha256(repr(sorted(map(str, libraries()))).encode())
    for name, path in code_files().items():
        content.update(name.encode() + hashlib.sha256(path.read_bytes()).digest())
    name = f"py{spark.python}-{spark.architecture}-{content.hexdigest()[:20]}"
    return Bundle(storage.join(store, "bundles", name))


def find_bundle(spark: SparkSettings, store: str) -> Bundle:
    """The uploaded bundle that `spark.bundle` names, or else the one of this very code."""
    bundle = Bundle(spark.bundle) if spark.bundle else bundle_of_this_code(spark, store)
    if storage.stat(bundle.archive):
        return bundle
    if spark.bundle:
        raise SettingError(f"spark.bundle: no bundle is at {bundle.uri}; `avf bundle` makes one")
    raise SettingError(
        f"this version of the job has no bundle at {bundle.uri}; "
        "run `avf bundle DATASET.yaml` from the version that Airflow has"
    )


def code_files() -> dict[str, Path]:
    """Each file of the two packages, by its name in the bundle."""
    files = {}
    for package in (avf, avf_pipeline):
        folder = Path(package.__path__[0])
        for path in sorted(folder.rglob("*")):
            name = path.relative_to(folder.parent)
            if path.is_file() and UNUSED_CODE.isdisjoint(name.parts) and path.name[0] != ".":
                files[name.as_posix()] = path
    return files


def libraries() -> list[Requirement]:
    """What the job imports: the project's own dependencies, less those left out."""
    return [r for r in _requirements("avf-pipeline", "") if not LEFT_OUT.fullmatch(r.name)]


def library_pins() -> list[str]:
    """The installed version of those libraries and of all they need."""
    seen: set[tuple[str, str]] = set()
    pending = libraries()
    while pending:
        requirement = pending.pop()
        for extra in ("", *requirement.extras):
            if (key := (canonicalize_name(requirement.name), extra)) not in seen:
                seen.add(key)
                pending += _requirements(*key)
    return sorted({f"{name}=={metadata.version(name)}" for name, _ in seen})


def _requirements(distribution: str, extra: str) -> list[Requirement]:
    listed = map(Requirement, metadata.requires(distribution) or ())
    return [r for r in listed if r.marker is None or r.marker.evaluate({"extra": extra})]
