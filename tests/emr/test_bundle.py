import io
import tarfile

import pytest

from avf import storage
from avf.errors import AvfError
from avf_pipeline.cluster import bundle
from avf_pipeline.cluster.bundle import build
from avf_pipeline.settings.spark import SparkSettings


def test_the_address_follows_the_code_the_requirements_and_the_platform(monkeypatch, tmp_path):
    def address(**settings):
        return bundle.bundle_of_this_code(SparkSettings(**settings), "s3://b").uri

    needed = bundle.libraries()
    monkeypatch.setattr(bundle, "libraries", lambda: needed)
    monkeypatch.setattr(bundle, "code_files", lambda: {"a.py": tmp_path / "a.py"})
    (tmp_path / "a.py").write_text("one")
    seen = [address(), address(architecture="arm64"), address(python="3.12")]
    (tmp_path / "a.py").write_text("one")
    assert address(conf={"spark.a": "b"}) == seen[0]
    (tmp_path / "a.py").write_text("two")
    seen.append(address())
    needed.pop()
    assert len({*seen, address()}) == 5


def test_it_has_the_job_and_its_libraries_and_neither_airflow_nor_spark(linked_libraries, tmp_path):
    made = bundle.Bundle(str(tmp_path))
    build.upload(made, bundle.code_files(), linked_libraries, "3.11")
    with tarfile.open(fileobj=io.BytesIO(storage.read_bytes(made.archive))) as archive:
        names = set(archive.getnames())
        assert archive.getmember("bin/python").mode == 0o755
    assert {"code/avf_pipeline/cluster/job.py", "lib/pyarrow", "lib/great_expectations"} < names
    assert not [name for name in names if "airflow" in name or name.startswith("lib/pyspark")]


def test_a_failed_build_leaves_nothing_that_passes_for_a_bundle(tmp_path, monkeypatch):
    monkeypatch.setenv("UV_OFFLINE", "true")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "empty"))
    made = bundle.Bundle(str(tmp_path / "bundle"))
    with pytest.raises(AvfError, match=r"Python 3\.11 on arm64 could not be fetched"):
        build.build(made, SparkSettings(architecture="arm64"))
    assert not storage.list_files(made.uri)
