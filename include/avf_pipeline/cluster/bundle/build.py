"""Builds a bundle from ready-made wheels, so that any machine can build for any cluster."""

import compileall
import io
import py_compile
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from avf import storage
from avf.errors import AvfError
from avf_pipeline.cluster.bundle import Bundle, code_files, libraries, library_pins
from avf_pipeline.settings.spark import SparkSettings

# Amazon Linux 2023, which every EMR 7 and 8 release runs, has glibc 2.34.
PLATFORMS = {"x86_64": "x86_64-manylinux_2_34", "arm64": "aarch64-manylinux_2_34"}
SCRIPTS = ("run_job.py", "run_module.py")

# Stands where Spark expects an interpreter. -S hides the node's own libraries; Spark adds pyspark.
LAUNCHER = """\
#!/bin/sh
root=$(cd "$(dirname "$0")/.." && pwd)
export PYTHONPATH="$root/code:$root/lib${{PYTHONPATH:+:$PYTHONPATH}}"
exec python{python} -S "$@"
"""


def build(bundle: Bundle, spark: SparkSettings) -> None:
    with tempfile.TemporaryDirectory(prefix="avf-") as folder:
        installed = Path(folder, "lib")
        _install(installed, spark)
        upload(bundle, code_files(), installed, spark.python)


def upload(bundle: Bundle, code: dict[str, Path], installed: Path, python: str) -> None:
    for name in SCRIPTS:
        storage.copy(str(code[f"avf_pipeline/cluster/launch/{name}"]), bundle.script(name))
    launcher = LAUNCHER.format(python=python).encode()
    entry = tarfile.TarInfo("bin/python")
    entry.size, entry.mode = len(launcher), 0o755
    with (
        storage.writing(bundle.archive) as path,
        tarfile.open(path, "w:gz", compresslevel=3) as tar,
    ):
        tar.addfile(entry, io.BytesIO(launcher))
        tar.add(installed, "lib", filter=_for_any_user)
        for name, file in code.items():
            tar.add(file.resolve(), f"code/{name}", filter=_for_any_user)


def _install(target: Path, spark: SparkSettings) -> None:
    pins = target.with_name("pins.txt")
    pins.write_text("\n".join(library_pins()))
    command = [
        *(sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", sys.executable),
        *("--target", str(target), "--link-mode", "copy", "--only-binary", ":all:"),
        *("--python-version", spark.python, "--python-platform", PLATFORMS[spark.architecture]),
        *("--constraint", str(pins), *map(str, libraries())),
    ]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise AvfError(
            f"the libraries for Python {spark.python} on {spark.architecture} could not be "
            f"fetched:\n{result.stderr.strip()}"
        )
    for unused in [target / "bin", *target.rglob("tests")]:
        shutil.rmtree(unused, ignore_errors=True)
    if spark.python == "{}.{}".format(*sys.version_info):
        # Otherwise every Python worker would compile what it imports, for seconds.
        unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
        compileall.compile_dir(
            target, quiet=2, workers=0, invalidation_mode=unchecked, stripdir=str(target)
        )


def _for_any_user(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    mode = 0o755 if entry.mode & 0o100 else 0o644
    entry.mode, entry.uid, entry.gid, entry.uname, entry.gname = mode, 0, 0, "", ""
    return entry
