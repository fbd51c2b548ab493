"""Puts the reports in Airflow's UI: a tab on each run, and a calendar in the side bar."""

# ruff: noqa: RUF012

from typing import Any

from airflow.plugins_manager import AirflowPlugin

from avf_pipeline.airflow import pools
from avf_pipeline.airflow.links import CALENDAR, PREFIX, ReportLink, ui_path
from avf_pipeline.airflow.timetable import DailyData

__all__ = ["ReportLink", "ReportsPlugin"]


class _LazyApp:
    """Every Airflow process loads plugins, but only the API server should pay for the web app."""

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        from avf_pipeline.airflow.plugin.app import app

        await app(scope, receive, send)


class ReportsPlugin(AirflowPlugin):
    name = "avf_reports"
    listeners = [pools]
    timetables = [DailyData]
    fastapi_apps = [{"name": "AVF reports", "app": _LazyApp(), "url_prefix": PREFIX}]
    external_views = [
        {
            "name": "Report",
            "destination": "dag_run",
            "url_route": "report",
            "href": ui_path(PREFIX + "/runs/{DAG_ID}/{RUN_ID}"),
        },
        {
            "name": "Reports",
            "destination": "nav",
            "url_route": "reports",
            "href": ui_path(CALENDAR),
        },
    ]
