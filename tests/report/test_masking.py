"""No value of a sensitive column reaches anything that a reader gets."""

import random
import re

import pytest

from avf import storage
from avf.results import MASK
from avf_pipeline.airflow.notify.message import compose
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


def leaks(folder, *texts):
    files = [f.uri for f in storage.list_files(str(folder)) if not f.uri.endswith("model.avf")]
    found = {uri: storage.read_bytes(uri).decode() for uri in files} | dict(enumerate(texts))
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
    message = compose([outcome], "", backfill=False).text()
    assert MASK in message + render_text(outcome)
    assert leaks(tmp_path / "store" / "reports", render_text(outcome), message) == {}


@pytest.mark.parametrize("masked", [True, False])
def test_a_scan_s_files_and_output(tmp_path, masked):
    (tmp_path / "in.csv").write_text(table(1, odd=True))
    flags = [word for name in SENSITIVE for word in ("--sensitive", name)] * masked
    result = avf("scan", tmp_path / "in.csv", "--out", tmp_path / "out", *flags)
    assert result.exit_code == 0
    found = leaks(tmp_path / "out", result.output)
    assert found == {} if masked else len(found) >= 5
