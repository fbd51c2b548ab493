"""The morning view, made for each request: it spans stores, and users see different data sets."""

from dataclasses import replace

from airflow.api_fastapi.auth.managers.models.base_user import BaseUser

from avf.errors import AvfError
from avf_pipeline.airflow.plugin.access import may_read
from avf_pipeline.airflow.plugin.files import DatasetReports, Project
from avf_pipeline.answering.published import PublishedReport
from avf_pipeline.report import DayEntry, Schedule, render_index
from avf_pipeline.report.site import stored_days
from avf_pipeline.settings.dataset import dag_id
from avf_pipeline.store.answers import AnswerLog


def render_morning_view(user: BaseUser) -> str:
    project = Project()
    listed = list(project.configured.values())
    broken = {path.stem: str(error) for path, error in project.broken.items()}
    faults = {name: error for name, error in broken.items() if may_read(user, dag_id(name))}
    try:
        listed += project.unconfigured()
    except AvfError as error:
        faults["The default store"] = str(error)
    days: dict[str, list[DayEntry]] = {}
    for reports in (reports for reports in listed if may_read(user, reports.dag_id)):
        name = reports.dataset.name
        try:
            if (found := _days(reports)) or name in project.configured:
                days[name] = found
        except AvfError as error:
            faults[name] = str(error)
    schedules = {name: Schedule.of(each.dataset) for name, each in project.configured.items()}
    return render_index(days, faults, schedules)


def _days(reports: DatasetReports) -> list[DayEntry]:
    """The latest day says who dealt with it, if it needed review and someone has."""
    reports.connect()
    days = stored_days(reports.store, reports.dataset.name)
    if days and (latest := days[-1]).status == "review":
        answers = AnswerLog.read(reports.store, reports.dataset.name).live()
        if answers and (
            who := PublishedReport.read(reports.dataset, latest.date).closed_by(answers)
        ):
            days[-1] = replace(latest, answered=f"answered by {', '.join(who)}")
    return days
