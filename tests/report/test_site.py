"""Stored pages after later runs."""

from pathlib import Path

from avf_pipeline.report.site import STALE
from tests.pipeline.support import Project, payments


def page_of(outcome):
    return Path(outcome.files["report"]).read_text()


def test_a_replaced_page_says_so_and_the_current_one_does_not(tmp_path):
    project = Project(tmp_path).fill(1, 1)
    first = project.run(1)
    assert "A later run" not in page_of(first)
    project.put(1, payments(99))
    second = project.run(1)
    project.put(1, payments(98))
    third = project.run(1)
    for earlier in (first, second):
        assert page_of(earlier).count("A later run replaced this report") == 1
    assert "A later run" not in page_of(third)


def test_a_page_is_marked_stale_while_its_baseline_differs(tmp_path):
    project = Project(tmp_path).fill(1, 3)
    last = project.run(1, 3)[-1]
    original = page_of(last)
    project.put(1, payments(99))
    project.run(1)
    assert STALE in page_of(last)
    project.put(1)
    project.run(1)
    assert page_of(last) == original
