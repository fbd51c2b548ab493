"""What the pipeline makes of stored answers."""

from pathlib import Path

from tests.answers.support import ok, row_with, without_channel
from tests.pipeline.support import Project, begin, complete, day, payments, ranked


def mark_atlantis(project, verdict):
    ok("feedback", "add", project.file, "--id", "p4-199", "--date", day(4), verdict)


def test_the_twin_of_a_row_marked_fine_sinks_until_that_is_undone(project):
    project.put(5, payments(5, country="Atlantis"))
    before = project.run(5)
    assert row_with(before, "p5-199").rank == 1
    mark_atlantis(project, "--fine")
    after = project.run(5)
    assert after.analysis.ranked[0].cells[0] != "p5-199"
    assert (after.past_precision.answered, after.past_precision.precision) == (1, 0)
    ok("feedback", "undo", project.file, *after.answers["fine"])
    assert ranked(project.run(5)) == ranked(before)


def test_answers_rewrite_no_published_day_and_no_run_under_way(project):
    reports = Path(project.dataset.store, "reports")
    published = {path: path.read_bytes() for path in reports.rglob("*.*")}
    run = begin(project.fill(5, 5).dataset, [day(5)])
    mark_atlantis(project, "--bad")
    ok("incident", project.file, "--date", day(4))
    assert published == {path: path.read_bytes() for path in reports.rglob("*.*")}
    (outcome,) = complete(run)
    assert (outcome.answers, outcome.analysis.baseline_days[-1]) == ({}, str(day(4)))
    assert ranked(project.run(4)) == ranked(project.outcome)

    again = project.run(5)
    assert sorted(again.answers) == ["bad", "incident"]
    assert str(day(4)) not in again.analysis.baseline_days


def test_the_order_of_runs_and_answers_does_not_matter(project, tmp_path_factory):
    other = Project(tmp_path_factory.mktemp("other")).fill(1, 6)
    other.put(4, payments(4, country="Atlantis"))
    for number in (6, 5, 4):
        other.run(number)
    for one in (project.fill(5, 6), other):
        mark_atlantis(one, "--bad")
    forwards, backwards = project.run(5, 6)[-1], other.run(6)
    assert ranked(forwards) == ranked(backwards)
    assert forwards.answers == backwards.answers != {}
    assert forwards.past_precision == backwards.past_precision


def test_a_mute_ends_and_an_acceptance_lasts(tmp_path):
    project = Project(tmp_path, baseline={"days": 6, "min_days": 4}).fill(1, 6)
    for number in (7, 8, 9):
        project.put(number, without_channel(number))
    (alarm,) = project.run(7).analysis.verdict.alarms
    ok("mute", project.file, alarm.id, "--until", day(8), "--reason", "Being mended")
    muted, ended = project.run(8, 9)
    assert (muted.status, muted.analysis.verdict.alarms[0].muted) == ("ok", "Being mended")
    assert ended.status == "review"
    ok("accept", project.file, alarm.id, "--date", day(7))
    assert project.run(9).status == "ok"
