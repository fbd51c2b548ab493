"""What one arriving file gives."""

import gzip
import io
import json
import os
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avf import storage
from avf.results import MASK
from avf_pipeline.stream import receipts
from avf_pipeline.stream.files import score_file
from avf_pipeline.stream.models import ModelWatcher
from tests.stream.support import HEADER, Place, odd, usual

ROWS = [
    {"id": "a", "country": "SE", "channel": "web", "amount": 20},
    {"id": "b", "country": "XX", "channel": "fax", "amount": 9000},
]
CSV = HEADER + usual("a") + odd("b")


def parquet(table):
    pq.write_table(table, content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("day.csv", CSV),
        ("from Excel.csv", "\ufeff" + CSV.replace(",", ";").replace("\n", "\r\n")),
        ("day.csv.gz", gzip.compress(CSV.encode())),
        ("day.jsonl", "\n".join(map(json.dumps, ROWS))),
        ("day.parquet", parquet(pa.Table.from_pylist(ROWS))),
    ],
    ids=["csv", "excel csv", "gzip", "jsonl", "parquet"],
)
def test_an_outlier_names_its_reason_model_and_place(place, name, content):
    progress = place.score(name, content)
    (row,) = place.outliers()
    assert (progress.rows, progress.outliers, progress.dead_letters) == (2, 1, 0)
    assert "country = XX: never seen in 200 rows" in row.pop("avf_reason")
    assert row.pop("avf_model").startswith(f"{place.model}#")
    assert row == {"avf_score": 0, "avf_source": f"{place.source}/{name}", "avf_row": 1} | ROWS[1]


def test_a_lone_row_is_read_with_the_types_of_the_model(place):
    place.score("a.csv", HEADER + "a,007,fax,oops\n", lower=1000)
    (row,) = place.outliers()
    assert (row["avf_score"], row["country"], row["amount"]) == (50, "007", "oops")


def test_malformed_rows_become_dead_letters_and_the_rest_is_scored(place):
    place.score("a.csv", HEADER + usual("a") + "1,2,3,4,5,6\n" + usual("b") * 3 + odd("c"))
    (letter,) = place.dead_letters()
    assert (letter["avf_row"], letter["line"], letter["text"]) == (1, 3, "1,2,3,4,5,6")
    assert [(row["id"], row["avf_row"]) for row in place.outliers()] == [("c", 5)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("cut.parquet", parquet(pa.Table.from_pylist(ROWS))[:-20]),
        ("cut.csv.gz", gzip.compress(CSV.encode())[:-12]),
        ("other.csv", "city,people\nOslo,700000\n"),
        ("photo.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256))),
    ],
    ids=["parquet", "gzip", "other columns", "picture"],
)
def test_a_file_that_cannot_be_scored_is_one_dead_letter(place, name, content):
    progress = place.score(name, content)
    (letter,) = place.dead_letters()
    assert (letter["avf_source"], letter["avf_row"]) == (f"{place.source}/{name}", None)
    assert letter["cause"] in progress.warnings[0]


def test_an_absent_column_is_scored_as_missing_with_a_warning(place):
    progress = place.score("a.csv", "id,country,amount\na,XX,9000\n")
    assert "lacks channel" in progress.warnings[0]
    assert "channel missing" in place.outliers()[0]["avf_reason"]


def test_a_file_that_vanished_is_a_dead_letter(place):
    file = place.put("a.csv", CSV)
    os.remove(file.uri)
    score_file(place.spec(), ModelWatcher(place.spec()).latest(), file)
    assert "moved or deleted" in place.dead_letters()[0]["cause"]


def test_a_file_whose_outliers_cannot_be_written_is_left_to_be_tried_again(place):
    storage.write_bytes(in_the_way := f"{place.out}/outliers", b"")
    file, baseline = place.put("a.csv", CSV), ModelWatcher(place.spec()).latest()
    assert score_file(place.spec(), baseline, file).failed
    storage.delete(in_the_way)
    assert score_file(place.spec(), baseline, file).outliers == 1


@pytest.mark.parametrize("declared", ["when fitting", "when streaming"])
def test_sensitive_values_reach_no_output(place, declared):
    secrets = ("id", "country")
    place.fit(sensitive=secrets if declared == "when fitting" else ())
    content = HEADER.replace("id", "ID") + usual("a") * 4 + odd("Ada") + "Eve,XX,1,2,3,4\n"
    place.score("a.csv", content, sensitive=secrets if declared == "when streaming" else ())
    assert place.outliers()[0]["ID"] == place.dead_letters()[0]["text"] == MASK
    assert not [
        word for word in (b"Ada", b"Eve", b"XX", b"SE") if word in place.everything_written()
    ]


def test_masking_follows_a_column_into_fields_lists_and_new_names(place):
    place.fit(sensitive="id")
    odd_row = {"country": "XX", "channel": "fax", "amount": 9000}
    fields = [{"id": {"no": "Ada"}}, {"I-D": "Ada"}, {"who": "Ada"}, {"channel": [{"id": "Ada"}]}]
    place.score("a.jsonl", "".join(json.dumps(odd_row | field) + "\n" for field in fields))
    assert [row["country"] for row in place.outliers()] == ["XX"] * 4
    assert b"Ada" not in place.everything_written()


def test_a_partition_folder_gives_its_column(place):
    place.score("country=XX/a.csv", "id,channel,amount\na,fax,9000\n")
    assert place.outliers()[0]["country"] == "XX"


def test_a_replaced_file_is_scored_and_a_touched_one_is_not(place):
    for name in ("a", "a", "b"):
        place.score("latest.csv", HEADER + odd(name))
    assert place.ids() == ["a", "b"]


@given(cuts=st.lists(st.integers(0, 6), max_size=3), newline_first=st.booleans())
def test_a_growing_file_gives_each_row_once(tmp_path_factory, cuts, newline_first):
    place = Place(tmp_path_factory.mktemp("growing"))
    for rows in [*sorted(cuts), 6]:
        content = HEADER + "".join(odd(f"r{row}") for row in range(rows))
        place.score("log.csv", content.rstrip() if newline_first else content)
    assert place.ids() == [f"r{row}" for row in range(6)]


def test_a_row_that_was_caught_half_written_is_scored_when_whole(place):
    content = HEADER + usual("a") * 5 + odd("b")
    place.score("slow.csv", content[:-12])
    place.score("slow.csv", content)
    assert place.outliers()[-1]["amount"] == 9000


def test_a_crash_just_before_the_receipt_writes_nothing_twice(place):
    content = CSV + usual("c") * 3 + "1,2,3,4,5,6\n"
    with patch.object(receipts, "write_receipt", side_effect=SystemExit), pytest.raises(SystemExit):
        place.score("a.csv", content)
    place.fit(lower=40)
    place.score("a.csv", content + odd("d"))
    assert (place.ids(), len(place.dead_letters())) == (["b", "d"], 1)
