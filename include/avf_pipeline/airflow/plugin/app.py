"""Serves the reports from Airflow's API server, to those who are logged in to it."""

from urllib.parse import quote, urlencode

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.base_user import BaseUser
from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity, DagDetails
from airflow.api_fastapi.core_api.security import GetUserDep, get_user
from airflow.models import DagModel, DagRun
from airflow.models.xcom import XComModel
from airflow.utils.session import create_session
from fastapi import Depends, FastAPI, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response, StreamingResponse
from sqlalchemy import select
from starlette.exceptions import HTTPException

from avf.errors import AvfError
from avf_pipeline.airflow.links import CALENDAR, PREFIX, ui_path
from avf_pipeline.airflow.plugin import files
from avf_pipeline.report import DayEntry, render_index
from avf_pipeline.report.links import Link
from avf_pipeline.report.notice import render_notice

PRIVATE = {"Cache-Control": "private, no-cache", "X-Content-Type-Options": "nosniff"}

app = FastAPI(dependencies=[Depends(get_user)], openapi_url=None)


@app.get("/")
def home() -> Response:
    return RedirectResponse(ui_path(CALENDAR))


@app.get("/reports/index.html")
def calendar(user: GetUserDep) -> Response:
    """Made for each request, since it spans stores and users may see different data sets."""
    days: dict[str, list[DayEntry]] = {}
    faults: dict[str, str] = {}
    for reports in files.configured_reports() + files.unconfigured_reports():
        if _may_read(user, reports.dag_id):
            try:
                days[reports.name] = reports.days()
            except AvfError as error:
                faults[reports.name] = str(error)
    return HTMLResponse(render_index(days, faults), headers=PRIVATE)


@app.get("/reports/{name}/{path:path}")
def published_file(name: str, path: str, user: GetUserDep) -> Response:
    reports = files.reports_of(name)
    _require(user, reports.dag_id)
    file = reports.find(path)
    if file is None:
        raise HTTPException(404, "It was never published, or it has been cleaned away.")
    if path.endswith(".html"):
        return HTMLResponse(b"".join(reports.chunks(file)), headers=PRIVATE)
    download = {"Content-Disposition": "attachment", "Content-Length": str(file.size)}
    return StreamingResponse(
        reports.chunks(file), media_type="application/octet-stream", headers=PRIVATE | download
    )


@app.get("/runs/{dag_id}/{run_id:path}")
def report_of_run(dag_id: str, run_id: str, user: GetUserDep) -> Response:
    _require(user, dag_id)
    with create_session() as session:
        state = session.scalar(select(DagRun.state).filter_by(dag_id=dag_id, run_id=run_id))
        returned = XComModel.get_many(
            dag_ids=dag_id, run_id=run_id, task_ids="publish", key="return_value"
        )
        found = session.scalars(returned).first()
        summary = found and XComModel.deserialize_value(found)
    if isinstance(summary, str) and summary.endswith("/summary.json"):
        report = quote(files.below_reports(summary))
        return RedirectResponse(ui_path(f"{PREFIX}/reports/{report}"))
    if state in ("queued", "running"):
        text = "It will appear here as soon as the run publishes it."
        return _notice(200, "The report is on its way", text, {"Refresh": "3"})
    raise HTTPException(404, "This run published none. If it failed, its tasks' logs say why.")


@app.exception_handler(HTTPException)
def refusal(request: Request, error: HTTPException) -> Response:
    if error.status_code == 404:
        return _notice(404, "No such report", error.detail)
    # Someone who follows a message's link comes back to the report after logging in.
    back = urlencode({"next": request.url.path})
    login = Link(ui_path(f"/api/v2/auth/login?{back}"), "Log in")
    page = render_notice("This needs Airflow's permission", error.detail, login)
    onward = {"Refresh": f"0; url={login.href}"} if error.status_code == 401 else {}
    return HTMLResponse(page, error.status_code, PRIVATE | onward)


@app.exception_handler(AvfError)
def fault(_request: Request, error: AvfError) -> Response:
    return _notice(502, "The store could not be read", str(error))


def _notice(code: int, heading: str, text: str, headers: dict[str, str] | None = None) -> Response:
    page = render_notice(heading, text, Link(ui_path(CALENDAR), "All reports"))
    return HTMLResponse(page, code, PRIVATE | (headers or {}))


def _may_read(user: BaseUser, dag_id: str) -> bool:
    details = DagDetails(id=dag_id, team_name=DagModel.get_team_name(dag_id))
    return get_auth_manager().is_authorized_dag(
        method="GET", access_entity=DagAccessEntity.TASK_LOGS, details=details, user=user
    )


def _require(user: BaseUser, dag_id: str) -> None:
    if not _may_read(user, dag_id):
        raise HTTPException(403, "Reports are for those who may read their DAG's logs.")
