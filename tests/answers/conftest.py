import pytest

from tests.answers.plugin import serving
from tests.pipeline.support import Project, payments


@pytest.fixture
def project(tmp_path):
    """Day 4 is published. Its last row, p4-199, is from a country never seen."""
    project = Project(tmp_path).fill(1, 3)
    project.put(4, payments(4, country="Atlantis"))
    project.outcome = project.run(4)
    return project


@pytest.fixture(scope="module")
def airflow(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("airflow")) as site:
        yield site


@pytest.fixture
def site(airflow, project, monkeypatch):
    monkeypatch.setenv("AVF_PROJECT", str(project.folder))
    return airflow
