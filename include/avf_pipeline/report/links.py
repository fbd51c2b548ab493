"""Relative addresses, which work alike on disk, in a bucket and in Airflow.

A day's report is reports/NAME/DATE/EDITION/report.html, with its downloads beside it.
"""

import datetime
from typing import NamedTuple
from urllib.parse import quote

from avf_pipeline.outcome import Outcome

CURRENT_EDITION = "../index.html"
DOWNLOADS = {
    "outliers": "The ranked rows, with every column in full",
    "findings": "Each flagged row's number and reason",
    "scores": "The score of every row",
    "rejected": "The rows that could not be read",
    "summary": "This result, for programs",
}


class Link(NamedTuple):
    href: str
    text: str
    note: str = ""


def is_single_file(name: str) -> bool:
    """Whether the name is of the kind that the avf-any-file DAG gives its runs."""
    return name.startswith("file-")


def dataset_file(outcome: Outcome) -> str | None:
    """The file that commands name. None for a scan or a single file, which have none."""
    if outcome.dataset_file or outcome.date is None or is_single_file(outcome.dataset):
        return outcome.dataset_file
    return f"include/datasets/{outcome.dataset}.yaml"


def calendar(outcome: Outcome) -> str:
    return f"../../../index.html#set-{quote(outcome.dataset)}"


def day(date: str) -> str:
    return f"../../{date}/index.html"


def neighbour(date: str, step: int) -> str:
    return (datetime.date.fromisoformat(date) + datetime.timedelta(step)).isoformat()


def download(outcome: Outcome, key: str | None) -> str | None:
    uri = outcome.files.get(key or "")
    return quote(uri.rpartition("/")[2]) if uri else None


def offered(outcome: Outcome) -> list[str]:
    """The keys of the files to download. With no flagged rows, findings.csv is only a header."""
    empty = "findings" if outcome.analysis and not outcome.analysis.flagged_rows else None
    return [key for key in DOWNLOADS if key in outcome.files and key != empty]


def downloads(outcome: Outcome) -> list[Link]:
    found = ((download(outcome, key), DOWNLOADS[key]) for key in offered(outcome))
    return [Link(href, href, note) for href, note in found if href]


def edition(uri: str) -> str:
    """The name of the edition that a published file belongs to."""
    return uri.split("/")[-2]


def last_good_report(outcome: Outcome) -> str | None:
    uri = outcome.files.get("last_good_report")
    return f"../{quote(edition(uri))}/report.html" if uri else None


def airflow_run(outcome: Outcome) -> str | None:
    url = outcome.run_url or ""
    return url if url.startswith(("http://", "https://", "/")) else None
