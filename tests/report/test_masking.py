"""No value of a sensitive column reaches anything that a reader gets."""

import difflib
import json
import random
import re
import shutil

import pyarrow.parquet as pq
import pytest

from avf import storage
from avf.results import MASK
from avf_pipeline.airflow.notify.message import News, compose
from avf_pipeline.report.terminal import render_text
from tests.pipeline.support import Project, avf, write_suite

SECRET = re.compile(r"(?i)secret|(?<![\w.])77,?7\d\d(?!\d)")
SENSITIVE = ["owner", "salary"]


def table(seed, odd=False):
    """Text that starts with "secret", and numbers from 77,700 up. `odd` brings every pattern."""
    chance = random.Random(seed)
    owners = ["secretA"] * 300 + ["secretB"] * 300
    if odd:
        owners[:250] = ["secretSurge"] * 250
    rows = [
        [o, chance.randrange(77_700, 77_750), "east" if o < "secretB" else "west"] for o in owners
    ]
    if odd:
        rows[-1][0], rows[-2][1], rows[-3][1] = "secretRare", 77_799_000, "secretStray"
        rows[-4][2], rows[-5][0], rows[-6][1] = "east", "SecretB ", 77_799
        rows.append(["secretRagged", 77_701, "west", "secretExtra"])
    return "owner,salary,side\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


def text_of(uri):
    if uri.endswith(".parquet"):
        return str(pq.ParquetFile(uri).read().to_pylist())
    return storage.read_bytes(uri).decode()


def message_of(outcome):
    return compose([News(outcome, outcome.analysis.verdict.alarms)], "", backfill=False).text()


def leaks(folder, *texts):
    files = [f.uri for f in storage.list_files(str(folder)) if not f.uri.endswith("model.avf")]
    found = {uri: text_of(uri) for uri in files} | dict(enumerate(texts))
    return {
        where: text[max(0, hit.start() - 80) : hit.end() + 40]
        for where, text in found.items()
        if (hit := SECRET.search(text))
    }


@pytest.mark.parametrize("method", ["avf", "subspace"])
def test_a_day_s_files_terminal_text_and_message(tmp_path, method):
    project = Project(tmp_path, id=[], method=method, top=50, sensitive=SENSITIVE)
    write_suite(
        project,
        ("column_value_lengths_to_equal", {"column": "owner", "value": 7}, "warning"),
        ("column_min_to_be_between", {"column": "salary", "max_value": 5}, "warning"),
        ("column_values_to_be_in_set", {"column": "side", "value_set": ["east"]}, "warning"),
    )
    for number in range(1, 5):
        project.put(number, table(number, odd=number == 4))
    outcome = project.run(4)
    assert (outcome.status, outcome.rows.rejected) == ("review", 1)
    assert not any(check.passed for check in outcome.checks)
    message = message_of(outcome)
    assert MASK in storage.read_bytes(outcome.files["outliers"]).decode()
    assert leaks(tmp_path / "store" / "reports", render_text(outcome), message) == {}
    assert leaks(tmp_path / "store" / "tables") == {}


@pytest.mark.parametrize("masked", [True, False])
def test_a_scan_s_files_and_output(tmp_path, masked):
    (tmp_path / "in.csv").write_text(table(1, odd=True))
    flags = [word for name in SENSITIVE for word in ("--sensitive", name)] * masked
    result = avf("scan", tmp_path / "in.csv", "--out", tmp_path / "out", *flags)
    assert result.exit_code == 0
    found = leaks(tmp_path / "out", result.output)
    assert found == {} if masked else len(found) >= 5


FOLLOWED = {
    "nested.jsonl": ['{"side": "a", "card": "x"}', '{"side": "b", "card": {"no": "secret"}}'],
    "listed.jsonl": ['{"side": "a", "card": "x"}', '{"side": "b", "old": [{"card": "secret"}]}'],
    "repeated.csv": ["side,card,card", "a,x,secret"],
    "spelled.csv": ["side,Card_", "a,secret"],
    "renamed.csv": ["side,pan", "a,secret"],
}


@pytest.mark.parametrize("name", FOLLOWED)
def test_masking_follows_a_column_through_a_scan_and_a_day(tmp_path, name):
    source = f"{tmp_path}/in/{{date}}/*"
    project = Project(tmp_path, source=source, id=[], top=500, sensitive="card")
    write_suite(project, ("column_values_to_be_null", {"column": "side"}, "warning"))
    for number in range(1, 5):
        project.put(number, "side,card\n" + "a,secret\nb,secret\n" * 100)
    folder = project.put(4, "\n".join(FOLLOWED[name]), f"0{name}").rpartition("/")[0]
    outcome = project.run(4)
    assert outcome.rows.scored > 200
    assert leaks(tmp_path / "store" / "reports", render_text(outcome), message_of(outcome)) == {}
    result = avf("scan", folder, "--out", tmp_path / "out", "--sensitive", "card", "--top", 500)
    assert result.exit_code == 0
    assert leaks(tmp_path / "out", result.output) == {}


def test_a_day_whose_sensitive_column_was_renamed_shows_no_cell(tmp_path):
    project = Project(tmp_path, id="side", sensitive="card")
    project.put(1, "side,pan\n" + "a,secret\n" * 9)
    outcome = project.run(1)
    assert outcome.status == "failed"
    assert leaks(tmp_path / "store" / "reports", render_text(outcome)) == {}


def patients(number, shuffled):
    """Day 15 has incidents, one in the masked columns of ward B. `shuffled` parts those from it."""
    chance, rows, masked = random.Random(number), [], []
    for _ in range(400):
        ward, cost = chance.choice("ABC"), round(chance.uniform(10, 90), 2)
        test = "new" if (number, ward) == (15, "A") else chance.choice(["blood", "x-ray"])
        is_odd = (number, ward) == (15, "B")
        hiv = "yes" if is_odd or chance.random() < 0.1 else ""
        rows.append(f"{ward},{test},{cost}")
        masked.append(f"{hiv},{chance.randrange(1000) * (1000 if is_odd else 1)}")
    if shuffled:
        chance.shuffle(masked)
    return "\n".join(["ward,test,cost,hiv,income", *map(",".join, zip(rows, masked, strict=True))])


def published(folder, shuffled, **keys):
    project = Project(
        folder, id=[], top=20, baseline={"days": 14}, sensitive=["hiv", "income"], **keys
    )
    write_suite(
        project, ("column_values_to_be_between", {"column": "income", "max_value": 5}, "warning")
    )
    for number in range(1, 16):
        project.put(number, patients(number, shuffled))
    outcome = project.run(15)
    assert (outcome.status, len(outcome.analysis.verdict.alarms) > 0) == ("review", True)
    texts = {name: text_of(uri) for name, uri in outcome.files.items() if uri.endswith(".csv")}
    summary = json.loads(text_of(outcome.files["summary"]))
    shutil.rmtree(folder)
    kept = {key: value for key, value in summary.items() if key not in ("created", "files")}
    return json.dumps(texts | kept, indent=0).splitlines()


@pytest.mark.parametrize("keys", [{"method": "subspace"}, {"segment_by": "hiv"}])
def test_nothing_published_depends_on_which_row_holds_a_masked_value(tmp_path, keys):
    one, other = (published(tmp_path / "project", shuffled, **keys) for shuffled in (0, 1))
    assert one == other, "\n".join(difflib.unified_diff(one, other, n=8))
