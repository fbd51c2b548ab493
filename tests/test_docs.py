"""The examples in the README and the docs."""

import re
import shlex
from pathlib import Path

import click
import pandas as pd
import pytest
import yaml
from click.testing import CliRunner

from avf_pipeline.cli import main
from avf_pipeline.settings import load_dataset

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language, pages=PAGES):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.S | re.M)
    return [block for page in pages for block in pattern.findall(page.read_text())]


def commands(pages=PAGES):
    lines = "".join(blocks("sh", pages)).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("avf ")]


def test_the_page_on_scanning_runs_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = [CliRunner().invoke(main, line) for line in commands([ROOT / "docs/scan.md"])]
    assert [result.exit_code for result in results] == [0] * 4
    assert "against the baseline files" in results[-1].output


def test_the_library_example_runs_as_written():
    history = pd.DataFrame({"payment_id": range(200), "card": ["visa", "amex"] * 100})
    names = {"history": history, "today": pd.DataFrame({"card": ["visa", "other"]})}
    exec(blocks("python", [ROOT / "docs/library.md"])[0], names)
    assert names["scored"]["avf_outlier"].tolist() == [False, True]


@pytest.mark.parametrize("words", commands(), ids=" ".join)
def test_each_command_has_the_flags_shown(words):
    command = main.get_command(click.Context(main), words[0])
    if isinstance(command, click.Group):
        command = command.commands[words[1]]
    flags = {flag for option in command.params for flag in option.opts + option.secondary_opts}
    assert {word for word in words if word.startswith("--")} <= flags


@pytest.mark.parametrize("text", [text for text in blocks("yaml") if "services:" not in text])
def test_each_data_set_file_loads(tmp_path, text):
    source = "" if "source" in yaml.safe_load(text) else "source: s3://acme/{date}/\n"
    store = "" if "store" in yaml.safe_load(text) else "store: s3://acme/avf\n"
    (tmp_path / "example.yaml").write_text(source + store + text)
    assert load_dataset(tmp_path / "example.yaml").name == "example"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
