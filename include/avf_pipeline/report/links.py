"""Relative addresses, which work alike on disk, in a bucket and in Airflow.

A day's report is reports/NAME/DATE/EDITION/report.html, with its downloads beside it.
"""

import datetime
from typing import NamedTuple
from urllib.parse import quote

from avf_pipeline.outcome import Outcome

CALENDAR = "../../../index.html"
CURRENT_EDITION = "../index.html"
DOWNLOADS = {
    "outliers": "The ranked rows, with every column in full",
    "findings": "Every row of every pattern",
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


def day(date: str) -> str:
    return f"../../{date}/index.html"


def neighbour(date: str, step: int) -> str:
    return (datetime.date.fromisoformat(date) + datetime.timedelta(step)).isoformat()


def downloads(outcome: Outcome) -> list[Link]:
    names = {key: uri.rpartition("/")[2] for key, uri in outcome.files.items()}
    return [Link(quote(names[k]), names[k], note) for k, note in DOWNLOADS.items() if k in names]


def last_good_report(outcome: Outcome) -> str | None:
    uri = outcome.files.get("last_good_report")
    return quote("/".join(["..", *uri.split("/")[-2:]])) if uri else None


def airflow_run(outcome: Outcome) -> str | None:
    url = outcome.run_url or ""
    return url if url.startswith(("http://", "https://", "/")) else None
