"""The commands that a page opened from disk offers."""

import subprocess

import pytest

from avf_pipeline.store import Store
from avf_pipeline.store.answers import AnswerLog
from tests.pipeline.support import Project, avf, day, payments
from tests.report.outcomes import scored

pytestmark = pytest.mark.browser
AWKWARD = 'it\'s $(echo a) `b` "c" \\ * ; #ü'


def offered(page):
    """The arguments of each offered command, as a shell passes them."""
    script = "avf() { printf '%s\\0' \"$@\"; printf '\\1'; }\n" + page.text_content("#ask pre")
    printed = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True)
    page.keyboard.press("Escape")
    return [command.split("\0")[:-1] for command in printed.stdout.split("\1")[:-1]]


def test_a_mute_names_only_the_ticked_values_and_survives_the_shell(show):
    outcome = scored(dataset_file="my sets/f.yaml")
    outcome.analysis.patterns[0].mute_ids = ["rare_value:c1=a", f"rare_value:c1={AWKWARD}"]
    page = show(outcome)
    page.click(".pattern summary")
    page.click(".pattern [data-answer=mute]")
    page.uncheck("#ask-targets input >> nth=0")
    page.fill("#ask [name=until]", "2013-02-20")
    page.fill("#ask [name=reason]", AWKWARD)
    target = ["mute", "my sets/f.yaml", f"rare_value:c1={AWKWARD}"]
    options = ["--until", "2013-02-20", "--date", "2013-02-08", "--reason", AWKWARD]
    assert offered(page) == [target + options]


def test_each_offered_command_stores_its_answer(show, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project = Project(tmp_path, baseline={"days": 8}).fill(1, 8)
    project.put(9, payments(9).replace(",web,", ",,"))
    outcome = project.run(9)
    page, commands = show(outcome), []
    for kind in ("accept", "mute", "incident", "bad"):
        if kind == "bad":
            page.click("#row-table tbody button")
        page.locator(f"[data-answer={kind}]").first.click()
        commands += offered(page)
    for command in commands:
        result = avf(*command)
        assert result.exit_code == 0, result.output
    stored = AnswerLog.read(Store(project.dataset.store), "payments").live()
    answers = {answer.kind: answer for answer in stored}
    assert {answer.date for answer in stored} == {day(9)}
    assert answers.keys() == {"accept", "mute", "incident", "bad"}
    assert answers["mute"].target == outcome.analysis.verdict.alarms[0].id
    assert answers["bad"].row == outcome.analysis.ranked[0].row
