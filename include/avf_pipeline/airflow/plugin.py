"""Puts the reports in Airflow's UI."""

from airflow.plugins_manager import AirflowPlugin

from avf_pipeline.airflow.plugin_links import ReportLink


class ReportsPlugin(AirflowPlugin):
    name = "avf_reports"
    operator_extra_links = [ReportLink()]  # noqa: RUF012
