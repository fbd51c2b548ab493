import gzip

import pytest

from avf import storage
from avf.errors import DataError
from avf.results import MASK
from avf_pipeline.stages.conclude import conclude
from avf_pipeline.stages.plan import plan
from avf_pipeline.stages.publish import publish
from avf_pipeline.stages.workflow import Skip, Workflow
from avf_pipeline.store import Store
from avf_pipeline.store.run import Run
from tests.pipeline.support import (
    KNOWN_COUNTRY,
    begin,
    complete,
    dates,
    day,
    payments,
    ranked,
    write_suite,
)


@pytest.mark.parametrize(
    "files", [{}, {"a.csv": ""}, {"a.csv": "id,country\n"}, {"_SUCCESS": ""}], ids=str
)
def test_an_empty_day_is_no_data_and_starts_no_spark(project, files):
    project.set(source="in/{date}")
    project.fill(1, 2)
    for name, text in files.items():
        project.put(3, text, name)
    run = begin(project.dataset, [day(3)])
    assert plan(run) is None
    (outcome,) = complete(run)
    assert (outcome.status, outcome.analysis) == ("no_data", None)
    assert str(day(3)) in outcome.headline


def test_a_corrupt_file_makes_the_day_invalid_and_the_last_good_report_stays(anywhere):
    anywhere.set(source=f"{anywhere.root}/in/{{date}}")
    good = anywhere.fill(1, 1).run(1)
    before = ranked(good)
    anywhere.put(1, gzip.compress(payments(2).encode())[:-200], "b.csv.gz")
    bad = anywhere.run(1)
    assert bad.status == "invalid"
    assert f"/in/{day(1)}/b.csv.gz" in bad.headline
    assert bad.files["last_good_report"] == good.files["report"]
    assert ranked(good) == before
    store = Store(anywhere.dataset.store)
    assert store.outcome("payments", day(1)).status == "invalid"
    edition = bad.files["report"].split("/")[-2]
    assert edition.encode() in storage.read_bytes(store.page("payments", day(1)))


def test_too_many_rejected_rows_make_the_day_invalid_and_are_published(project):
    project.put(1, payments(1) + "p,SE,web,1,surplus\n" * 50)
    outcome = project.run(1)
    assert outcome.status == "invalid"
    assert b"surplus" in storage.read_bytes(outcome.files["rejected"])


def test_a_blocking_check_stops_the_day_and_shows_masked_rows(project):
    project.set(sensitive="id")
    write_suite(project, KNOWN_COUNTRY)
    project.put(1, payments(1, country="KP", id="secret-7"))
    run = begin(project.dataset, [day(1)])
    assert plan(run) is None
    (outcome,) = complete(run)
    assert (outcome.status, outcome.failed_stage) == ("invalid", "validate")
    assert "country" in outcome.headline
    (sample,) = outcome.checks[0].samples
    assert (sample["avf_row"], sample["country"], sample["id"]) == ("199", "KP", MASK)
    for file in storage.list_files(run.store.reports):
        assert b"secret-7" not in storage.read_bytes(file.uri)


def test_a_misspelt_sensitive_column_shows_no_rows(project):
    project.set(sensitive="idd")
    write_suite(project, KNOWN_COUNTRY)
    project.put(1, payments(1, country="KP", id="secret-7"))
    outcome = project.run(1)
    assert (outcome.status, outcome.checks) == ("failed", [])
    assert "did you mean 'id'" in outcome.headline


def test_a_warning_is_shown_and_stops_nothing(project):
    write_suite(project, (*KNOWN_COUNTRY, "warning"))
    project.put(1, payments(1, country="KP"))
    outcome = project.run(1)
    assert outcome.rows.scored == 200
    assert [(check.passed, check.severity) for check in outcome.checks] == [(False, "warning")]


def test_a_broken_suite_fails_the_day_and_names_the_file(project):
    write_suite(project, ("column_values_to_be_in_sett", {}))
    outcome = project.fill(1, 1).run(1)
    assert outcome.status == "failed"
    assert "payments.json: check 1" in outcome.headline
    assert "did you mean 'expect_column_values_to_be_in_set'?" in outcome.headline


def test_one_bad_day_stops_no_other_but_fails_the_run(project):
    write_suite(project, KNOWN_COUNTRY)
    project.fill(1, 3).fill(5, 5).put(3, payments(3, country="KP"))
    project.set(baseline={"days": 4, "min_days": 2})
    run = begin(project.dataset, [day(number) for number in (2, 3, 4, 5)])
    outcomes = complete(run)
    assert [found.status for found in outcomes[1:3]] == ["invalid", "no_data"]
    assert outcomes[3].analysis.baseline_days == dates(1, 2)
    with pytest.raises(DataError, match=r"03-03 is invalid.*\n.*03-04 is no_data"):
        conclude(Run.read(run.uri))


def test_a_spark_job_that_died_is_published_as_failed(project):
    run = begin(project.fill(1, 1).dataset, [day(1)])
    plan(run)
    run.crashes = {"score": "Spark ran out of memory"}
    publish(run)
    outcome = run.store.outcome("payments", day(1))
    assert (outcome.status, outcome.headline) == ("failed", "Spark ran out of memory")
    assert project.run(1).rows.scored == 200


def test_a_day_that_was_never_good_names_the_last_one_that_was(project):
    project.fill(1, 2).put(4, b"\x1f\x8b cut short")
    assert [found.last_good_day for found in project.run(0, 4)] == [None] * 3 + dates(2, 2)


def test_a_day_on_which_no_data_is_expected_is_closed_and_fails_no_task(project):
    project.set(closed=["sunday"])
    workflow = Workflow(project.dataset, [day(3)], "id")
    workflow.resolve()
    workflow.ingest()
    for task in (workflow.validate, workflow.plan, workflow.evaluate):
        with pytest.raises(Skip):
            task()
    workflow.publish()
    workflow.conclude()
    (outcome,) = workflow.outcomes()
    assert (outcome.status, outcome.headline) == ("closed", "No data, as expected on a Sunday")


def test_a_label_with_no_outlier_value_gives_its_cause(project):
    project.set(label="channel")
    outcome = project.fill(1, 1).run(1)
    assert outcome.status == "failed"
    assert "outlier" in outcome.headline
