"""`avf feedback`, `accept`, `mute` and `incident`, and what later days make of their answers."""

import json
import shlex
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from avf_pipeline.answering import by_id
from avf_pipeline.settings import load_dataset
from tests.answers.support import ok, row_with
from tests.pipeline.support import avf, day, payments


def listed(project, *flags):
    return json.loads(ok("feedback", "list", project.file, "--json", *flags))["answers"]


def test_a_row_is_marked_listed_and_undone(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    row = row_with(project.outcome, "p4-199")
    told = ok("feedback", "add", "payments", "--row", row.row, "--bad", "--by", "ann")
    (line, precision) = ok("feedback", "list", "payments").splitlines()
    assert f"{day(4)}  row {row.row}, id p4-199, rank 1  by ann at " in line
    assert "1 marked bad and 0 fine: precision 100% among those, and at least 20%" in precision
    ok(*shlex.split(told.partition("To undo: avf")[2]), "--by", "bo")
    assert not listed(project)
    assert listed(project, "--all")[0]["undone"]["by"] == "bo"


def test_a_row_keeps_its_key_when_a_rerun_renumbers_it(project):
    before = row_with(project.outcome, "p4-199")
    ok("feedback", "add", project.file, "--row", before.row, "--bad")
    project.put(4, payments(44, rows=7), "0-late.csv")
    after = row_with(project.run(4), "p4-199")
    assert after.row == before.row + 7
    ok("feedback", "add", project.file, "--row", after.row, "--fine")
    assert [answer["kind"] for answer in listed(project)] == ["fine"]

    edition = Path(project.outcome.files["report"]).parent.name
    ok("feedback", "add", project.file, "--row", before.row, "--edition", edition, "--bad")
    ok("feedback", "add", project.file, "--id", "p4-199", "--bad")
    assert [(a["kind"], a["cells"]["id"]) for a in listed(project)] == [("bad", "p4-199")]


@pytest.mark.parametrize(
    "content",
    [
        "p4-199\np2-7\nnone-1\n",
        "\ufeffp4-199\r\n p2-7 \r\n\r\nnone-1\r\np2-7",
        "ID\np4-199\np2-7\nnone-1\n",
        "chargeback\np4-199\np2-7\n",
        'when;id;why\r\n2024-04-01;p4-199;"a;b"\r\n2024-04-02;p2-7;\r\n2024-04-02;none-1;x\r\n',
    ],
)
def test_ids_are_imported_from_published_days_and_history(project, content):
    (file := project.folder / "ids.csv").write_bytes(content.encode())
    assert "would mark 2 rows" in ok("feedback", "import", project.file, file, "--bad", "--dry-run")
    assert not listed(project)
    told = ok("feedback", "import", project.file, file, "--bad")
    assert "has 1 of the 3 ids" in told
    found = [(a["date"], a["cells"]["id"], a["rank"]) for a in listed(project)]
    assert found == [(str(day(2)), "p2-7", None), (str(day(4)), "p4-199", 1)]
    ok(*shlex.split(told.partition("To undo: avf")[2]))
    assert not listed(project)


def test_an_import_that_matches_too_much_stores_nothing(project, monkeypatch):
    monkeypatch.setattr(by_id, "MAX_ROWS", 50)
    result = avf("feedback", "add", project.file, "--id", "SE", "--column", "country", "--bad")
    assert "more than 50 rows; nothing was stored" in result.output
    assert not listed(project)


def test_no_sensitive_value_is_stored_or_printed(project):
    row = row_with(project.outcome, "p4-199")
    ok("feedback", "add", project.file, "--row", row.row - 1, "--fine")
    project.set(sensitive=["id", "country"])  # The published report still has them in clear.
    assert "p4-" not in ok("feedback", "list", project.file) + str(listed(project))
    ok("feedback", "add", project.file, "--row", row.row, "--bad")
    told = ok("feedback", "add", project.file, "--id", "p3-5", "--id", "p9-9", "--bad")
    stored = (project.folder / "store/answers/payments/answers.json").read_text()
    assert len(listed(project)) == 3
    assert not [v for v in ("p4-199", "Atlantis", "p3-5", "p9-9") if v in stored + told]


def test_a_report_of_the_first_release_can_be_answered(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "release/v1/project.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    project = SimpleNamespace(file=tmp_path / "include/datasets/orders.yaml")
    shown = json.loads(ok("show", project.file, "--date", "2026-03-11", "--json"))["analysis"]
    day = ("--date", "2026-03-11")
    ok("mute", project.file, shown["patterns"][0]["id"], *day, "--until", "2026-04-01")
    ok("feedback", "add", project.file, *day, "--row", shown["ranked"][0]["row"], "--bad")
    ok("feedback", "add", project.file, *day, "--row", 0, "--fine")
    bad, fine, _ = listed(project)
    assert bad["rank"] == 1
    assert not set(load_dataset(project.file).options.sensitive) & {*bad["cells"], *fine["cells"]}


REFUSED = [
    ("feedback add FILE --row 999 --bad", "has no row 999"),
    ("feedback add FILE --row 1", "either --bad or --fine"),
    ("feedback add FILE --row 1 --bad --date 2024-03-02", "no report for 2024-03-02"),
    (
        "feedback add FILE --row 1 --bad --edition ../2024-03-04",
        "edition of 2024-03-04 is gone",
    ),
    ("feedback add FILE --id x --bad", "has 1 of the 1 ids: x"),
    ("feedback add FILE --id x --column ids --bad", "did you mean 'id'"),
    ("feedback import FILE absent.csv --bad", "absent.csv"),
    ("feedback import FILE in/2024-03-01/a.csv --column card --bad", "a header with 'card'"),
    ("feedback undo FILE bad-1", "no answer 'bad-1'"),
    ("feedback list paymnets", "did you mean 'payments'"),
    ("mute FILE rare_value:contry --until 2024-04-01", "did you mean 'rare_value:country"),
    ("mute FILE rare_value:country --until 2024-03-01", "cannot end before"),
    ("accept FILE nothing", "has no alarm 'nothing'"),
    ("incident FILE --date 2931-01-01", "in the future"),
    (f"incident FILE --date 2024-03-01 --reason {'x' * 501}", "at most 500"),
]


def test_a_wrong_answer_is_refused(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    for words, message in REFUSED:
        result = avf(*words.replace("FILE", "payments").split())
        assert (result.exit_code > 0, message in result.output) == (True, True), result.output
    assert not listed(project)
