"""A table that is kept as files, and gains a day at a time."""

import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from avf import storage
from avf_pipeline.stages.ingest import dated_files
from avf_pipeline.stages.ingest.typed import load_converted
from tests.pipeline.support import Project, attempts, day
from tests.sources.support import ids, ingested, rows_of, stored


def one_csv(folder, last):
    pyarrow.csv.write_csv(rows_of(*range(1, last + 1)), folder / "all.csv")


def one_parquet(folder, last):
    pq.write_table(rows_of(*range(1, last + 1)), folder / "all.parquet")


def file_a_day(folder, last):
    pyarrow.csv.write_csv(rows_of(last), folder / f"{last:03}.csv")


def hive_folders(folder, last):
    pq.write_to_dataset(rows_of(last), folder, ["paid_on"])


@pytest.fixture
def folder(project):
    project.set(source="in", date_column="paid_on")
    (project.folder / "in").mkdir()
    return project.folder / "in"


@pytest.fixture
def converted(monkeypatch):
    """The number of rows of each conversion."""
    counts, convert = [], dated_files.convert

    def counting(*arguments, **more):
        counts.append((done := convert(*arguments, **more)).received)
        return done

    monkeypatch.setattr(dated_files, "convert", counting)
    return counts


def afresh(project, *numbers):
    other = Project(project.folder / "fresh", source=project.dataset.source, date_column="paid_on")
    return ingested(other, *numbers)


def positions(run, number):
    chunks = load_converted(run.ingested[day(number)]).rows().chunks
    return [int(row) for chunk in chunks for row in chunk.row_numbers()]


@pytest.mark.parametrize("grow", [one_csv, one_parquet, file_a_day, hive_folders])
def test_each_day_is_stored_once_and_read_once(project, folder, converted, grow):
    for last in range(1, 7):
        grow(folder, last)
        run = ingested(project, last)
    assert attempts(project, "ingest") == [str(day(number)) for number in range(1, 7)]
    assert attempts(project, "raw") == []
    assert grow is one_parquet or converted == [200] * 6
    assert positions(run, 6) == list(range(1000, 1200))
    fresh = afresh(project, 6)
    assert run.ingested[day(6)].content == fresh.ingested[day(6)].content
    assert stored(run, 6) == stored(fresh, 6)


@pytest.mark.parametrize(
    "line",
    [
        "late,SE,web,5,2024-03-01",
        "whole,SE,web,5,2024-03-03",
        "7,1,2,5,2024-03-03",
        "stray,SE,web,lots,2024-03-03",
        "short,SE\nfine,SE,web,1.5,2024-03-03",
        "undated,SE,web,1.5,",
        "marked,NA,web,NA,2024-03-03",
    ],
)
def test_added_lines_give_what_reading_the_whole_file_gives(project, folder, line):
    one_csv(folder, 2)
    ingested(project, 2)
    with (folder / "all.csv").open("a") as file:
        file.write(line + "\n")
    run, fresh = ingested(project, 1, 2, 3), afresh(project, 1, 2, 3)
    contents = [
        {date: rows.content for date, rows in each.ingested.items()} for each in (run, fresh)
    ]
    assert contents[0] == contents[1]


def test_an_edit_above_the_new_lines_is_seen(project, folder):
    one_csv(folder, 2)
    ingested(project, 2)
    one_csv(folder, 3)
    (folder / "all.csv").write_text((folder / "all.csv").read_text().replace("p1-17", "p1-xx"))
    assert "p1-xx" in ids(stored(ingested(project, 3), 1))


def test_a_file_with_no_header_gains_no_row_twice(project, folder):
    project.set(date_column="column_2", id=None, baseline={"days": 0})
    for last in (1, 2):
        with (folder / "all.csv").open("a") as file:
            file.writelines(f"{n},{day(last)}\n" for n in range(30))
        run = ingested(project, 1, 2)
    assert [len(stored(run, number)) for number in (1, 2)] == [30, 30]


def test_rows_that_moved_are_stored_again_only_for_the_day_that_is_reported(project, folder):
    one_csv(folder, 3)
    ingested(project, 3)
    pyarrow.csv.write_csv(rows_of(2, 3), folder / "all.csv")
    assert positions(ingested(project, 3), 3) == list(range(200, 400))
    assert attempts(project, "ingest") == [str(day(number)) for number in (1, 2, 3, 3)]


def test_a_column_goes_with_the_file_that_brought_it(project, folder):
    file_a_day(folder, 1)
    pyarrow.csv.write_csv(rows_of(2).append_column("extra", [["x"] * 200]), folder / "002.csv")
    assert "extra" in stored(ingested(project, 2), 1).column_names
    file_a_day(folder, 2)
    assert "extra" not in stored(ingested(project, 2), 1).column_names


def test_a_day_that_left_the_table_is_masked_by_the_present_settings(project, folder):
    rows = rows_of(1).append_column("notes", [['{"card": "4111"}'] * 200])
    pq.write_table(rows, folder / "all.parquet")
    ingested(project, 1)
    storage.delete(str(folder / "all.parquet"))
    project.set(sensitive="card")
    assert load_converted(ingested(project, 1).ingested[day(1)]).sensitive == ("notes",)


def test_hive_folders_of_a_daily_source_become_columns(project):
    project.set(source="in/day={date}/")
    pq.write_to_dataset(rows_of(1), project.folder / "in" / f"day={day(1)}", ["country"])
    rows = stored(ingested(project, 1), 1).sort_by("id")
    assert "day" not in rows.column_names
    assert rows["country"] == rows_of(1).sort_by("id")["country"]
