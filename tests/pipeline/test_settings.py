import datetime as dt

import pytest

from avf.errors import SettingError
from avf_pipeline.settings import load_dataset, load_datasets
from avf_pipeline.settings.dataset import for_day
from avf_pipeline.settings.project import shipped_files
from avf_pipeline.store.run import Run


def load(folder, text, name="payments.yaml"):
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return load_dataset(folder / name)


def test_one_line_is_a_whole_data_set(tmp_path):
    dataset = load(tmp_path, 'source: "in/{date}/*.csv"', "Card payments.yaml")
    assert dataset.name == "Card_payments"
    assert dataset.source == f"{tmp_path}/in/{{date}}/*.csv"
    assert dataset.store == f"{tmp_path}/.avf/store"
    assert len(dataset.window(dt.date(2024, 3, 1))) == 28


def test_the_environment_overrides_the_store(tmp_path, monkeypatch):
    monkeypatch.setenv("AVF_STORE", "s3://other/avf/")
    assert load(tmp_path, "source: a.csv\nstore: mine").store == "s3://other/avf"


def test_values_stay_as_typed(tmp_path):
    text = "source: a\nlabel: on\noutlier: [no, 007, 1.10]\nrun_at: 10:30\nread: {header: false}"
    dataset = load(tmp_path, text)
    assert (dataset.options.label, dataset.options.outlier) == ("on", ("no", "007", "1.10"))
    assert dataset.run_at == dt.time(10, 30)
    assert dataset.read.header is False


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_loads(tmp_path, encoding):
    dataset = load(tmp_path, "source: a.csv\r\nid: Malmö\r\n".encode(encoding))
    assert dataset.options.id == ("Malmö",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sorce: a.csv", "sorce is not a setting; did you mean 'source'?"),
        ("source: a\ndelimiter: ;", "did you mean 'read.delimiter'?"),
        ("source: a\nbaseline: {day: 3}", "did you mean 'baseline.days'?"),
        ("source: a\nTop: 3", "did you mean 'top'?"),
        ("top: 3", "source is missing"),
        ("source: a\ntop: many", "top: Input should be a valid integer"),
        ("source: a\ntop: 0", "top must be from 1"),
        ("source: a\nmethod: magic", "method must be one of"),
        ("source: a\ntimezone: Mars/Olympus", "not a time zone"),
        ("source: a/{{ ds }}.csv", "{{ ds }} is unknown"),
        ("source: a\nsource: b", "line 2: source is set twice"),
        ("source: a\n\ttop: 3", "line 2"),
        ("source: a\nname: ../up", "name:"),
        ("source: a\nsuite: absent", "absent.json does not exist"),
        ("source: a\nbaseline: {days: 3, min_days: 5}", "too few"),
        ("source: ftp://host/a.csv", "use a path, s3://"),
        ("source: a\nspark: {target: emr-cluster, cluster_id: j-1}", "EMR needs a store on s3://"),
        ("source: in/{date/*.csv", "source: {date/*.csv has no closing brace"),
        ("source: a\nsuite: https://host/s.json", "suite: a web address cannot be used"),
        ("source: a\nclosed: [sat, weekend]", "closed: 'weekend' is not a weekday"),
        ("", "expected settings"),
    ],
)
def test_a_wrong_setting_names_the_file_and_the_cause(tmp_path, text, message):
    with pytest.raises(SettingError) as raised:
        load(tmp_path, text)
    assert "payments.yaml" in str(raised.value)
    assert message in str(raised.value)


def test_a_broken_file_hides_no_other(project):
    (project.file.parent / "broken.yaml").write_text("sorce: a")
    (project.file.parent / "twin.yml").write_text("source: a\nname: payments")
    datasets, broken = load_datasets(project.folder)
    assert [dataset.name for dataset in datasets] == ["payments"]
    assert sorted(path.name for path in broken) == ["broken.yaml", "twin.yml"]


def test_dates_take_a_format():
    assert for_day("{date:%Y/%m}/{date}.csv", dt.date(2024, 3, 1)) == "2024/03/2024-03-01.csv"


def test_a_run_keeps_no_secret_of_a_web_address(tmp_path):
    dataset = load(tmp_path, "source: https://me:hunter2@127.0.0.1/a.csv?day={date}&sig=hunter2")
    run = Run.of(dataset, [dt.date(2024, 3, 1)], "id")
    assert b"hunter2" not in run.to_bytes(run.uri)
    assert run.recipe.layout == "daily"


def test_every_shipped_data_set_loads():
    datasets, broken = load_datasets(shipped_files())
    assert not broken
    assert len(datasets) == 8


def test_closed_days_take_any_spelling(tmp_path):
    assert load(tmp_path, "source: a\nclosed: SAT").closed == ("saturday",)
    assert load(tmp_path, "source: a\nclosed: [Sunday, sat, sun]").closed == ("saturday", "sunday")
