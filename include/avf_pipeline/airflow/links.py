"""Where the reports are in Airflow's UI. Light enough for a DAG file to import."""

from typing import Any
from urllib.parse import quote, urlsplit

from airflow.sdk import BaseOperatorLink
from airflow.sdk.configuration import conf

PREFIX = "/avf"
CALENDAR = f"{PREFIX}/reports/index.html"


def ui_url(path: str) -> str:
    """The whole address of a path of the UI, for a message."""
    base = conf.get("api", "base_url", fallback="") or f"http://localhost:{conf.get('api', 'port')}"
    return base.rstrip("/") + path


def ui_path(path: str) -> str:
    """The path as a browser must ask for it, where Airflow is served under a prefix."""
    return urlsplit(ui_url("")).path + path


def report_path(dataset: str, date: str) -> str:
    return f"{PREFIX}/reports/{quote(dataset, safe='')}/{date}/index.html"


class ReportLink(BaseOperatorLink):
    """A button on a task's page that opens its run's report."""

    @property
    def name(self) -> str:
        return "Report"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        return ui_path(f"{PREFIX}/runs/{ti_key.dag_id}/{quote(ti_key.run_id, safe='')}")
