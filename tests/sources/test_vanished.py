"""A source that drops its old days, as a landing bucket's expiry does."""

import shutil

import pytest

from avf import storage
from avf_pipeline.store import Store
from avf_pipeline.store.manifest import Head
from tests.pipeline.support import avf, day, payments, ranked

KEPT = "The copy kept from an earlier run was used."


def clean(project):
    result = avf("clean", project.file)
    assert result.exit_code == 0, result.output


def raw_copies(project, number):
    files = storage.list_files(f"{project.dataset.store}/data/payments/{day(number)}")
    return sorted(f.uri.rpartition("/")[2] for f in files if "/raw-" in f.uri and ".csv" in f.uri)


def test_days_whose_files_expired_stand_as_they_did(project):
    before = project.fill(1, 4).run(1, 4)
    for number in (1, 2, 3):
        shutil.rmtree(project.folder / "in" / str(day(number)))
    results = [(outcome.status, outcome.headline, ranked(outcome)) for outcome in before]
    for _ in range(2):
        after = project.run(1, 4)
        assert [(outcome.status, outcome.headline, ranked(outcome)) for outcome in after] == results
        assert [KEPT in " ".join(outcome.notices) for outcome in after] == [True] * 3 + [False]
        clean(project)
        assert raw_copies(project, 1) == ["a.csv"]
    assert KEPT not in " ".join(project.fill(1, 1).run(1).notices)


def test_an_expired_marker_unpublishes_nothing(project):
    project.set(marker=f"{project.root}/in/{{date}}/_SUCCESS")
    marker = project.fill(1, 1).put(1, "", "_SUCCESS")
    status = project.run(1).status
    storage.delete(marker)
    assert project.run(1).status == status != "no_data"


def test_a_day_that_was_once_published_as_empty_comes_back(project):
    """Version 0.1 moved the head away from the copy, and a cleaning then dropped its record."""
    first = project.fill(1, 1).run(1)
    shutil.rmtree(project.folder / "in")
    empty = Head(seen=1, content="", records=[])
    Store(project.dataset.store).commit("payments", day(1), lambda m: setattr(m, "head", empty))
    clean(project)
    assert ranked(project.run(1)) == ranked(first)


def test_a_file_that_goes_from_its_day_is_named_and_stays_in_the_store(project):
    second = project.fill(1, 1).put(1, payments(9), "b.csv")
    project.run(1)
    storage.delete(second)
    for _ in range(2):
        outcome = project.run(1)
        assert outcome.rows.received == 200
        assert second in outcome.notices[0]
        clean(project)
        assert "b.csv" in raw_copies(project, 1)


def test_a_day_that_rolls_out_of_a_table_stands(project):
    def write(*numbers):
        rows = [f"{day(n)},{row}" for n in numbers for row in payments(n).splitlines()[1:]]
        (project.folder / "all.csv").write_text("\n".join(["on,id,country,channel,amount", *rows]))

    project.set(source="all.csv", date_column="on")
    write(1, 2)
    first = ranked(project.run(1))
    write(2, 3)
    project.run(1)
    clean(project)
    outcome = project.run(1)
    assert ranked(outcome) == first
    assert KEPT in outcome.notices[0]


def test_a_day_with_no_data_still_looks_at_its_window(project):
    assert project.fill(1, 2).run(3).status == "no_data"
    assert raw_copies(project, 1) == raw_copies(project, 2) == ["a.csv"]


@pytest.mark.parametrize(
    ("own_file", "name"),
    [(".hoodie/hoodie.properties", "Hudi"), ("schema/schema-0", "Paimon")],
)
@pytest.mark.parametrize("source", ["t", "t/**/*.parquet", "t/day={date}/"])
def test_a_table_format_that_is_not_read_is_refused_by_name(anywhere, own_file, name, source):
    for path in (own_file, f"day={day(1)}/a.parquet"):
        storage.write_bytes(f"{anywhere.root}/t/{path}", b"x")
    anywhere.set(source=f"{anywhere.root}/{source}")
    outcome = anywhere.run(1)
    assert outcome.status == "failed"
    assert f"{anywhere.root}/t is a table in the Apache {name} format" in outcome.headline
