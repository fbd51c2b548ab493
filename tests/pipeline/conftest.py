import pytest

from tests.pipeline.support import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(params=["folder", "s3"])
def anywhere(request, tmp_path):
    """A project whose source and store are in a folder, and then one on S3."""
    return Project(tmp_path, request.getfixturevalue("bucket") if request.param == "s3" else None)
