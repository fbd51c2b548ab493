"""Serves the reports from Airflow's API server, to those who are logged in to it."""

from contextlib import suppress
from urllib.parse import urlencode

from airflow.api_fastapi.core_api.security import GetUserDep, get_user
from fastapi import Depends, FastAPI, Request
from fastapi.responses import HTMLResponse, JSONResponse, Response, StreamingResponse
from starlette.exceptions import HTTPException

from avf.errors import AvfError
from avf_pipeline.airflow.links import ui_path
from avf_pipeline.airflow.plugin import access, answers, pages
from avf_pipeline.airflow.plugin.files import DatasetReports, Project, chunks
from avf_pipeline.airflow.plugin.morning import render_morning_view
from avf_pipeline.airflow.plugin.pages import PRIVATE
from avf_pipeline.airflow.plugin.runs import RunResult, RunState
from avf_pipeline.report import served
from avf_pipeline.report.links import Link
from avf_pipeline.report.notice import render_notice

app = FastAPI(dependencies=[Depends(get_user)], openapi_url=None, redirect_slashes=False)
app.mount(answers.MOUNT, answers.app)


@app.get("/")
@app.get("/reports")
@app.get("/reports/")
def home() -> Response:
    return pages.redirect_to_reports("index.html")


@app.get("/reports/index.html")
def morning_view(user: GetUserDep) -> Response:
    return HTMLResponse(render_morning_view(user), headers=PRIVATE)


@app.get("/reports/{name}")
@app.get("/reports/{name}/{path:path}")
def published_file(name: str, user: GetUserDep, request: Request, path: str = "") -> Response:
    """With the query `run`, a report is shown as that run's tab."""
    project = Project()
    reports = project.reports_of(name)
    access.require_reader(user, reports.dag_id)
    reports.connect()
    file = reports.find(path)
    if file is None:
        return _elsewhere(reports, path, request.url.query)
    if not path.endswith(".html"):
        download = {"Content-Disposition": "attachment", "Content-Length": str(file.size)}
        return StreamingResponse(
            chunks(file), media_type="application/octet-stream", headers=PRIVATE | download
        )
    page = b"".join(chunks(file))
    if path.endswith("/report.html") and path.count("/") == 2:
        page = served.with_answers(page, answers.address(name, *path.split("/")[:2]))
        if run_id := request.query_params.get("run"):
            with suppress(HTTPException):  # A link may outlive the run.
                page = _as_tab(page, RunState.read(reports.dag_id, run_id), project)
    return HTMLResponse(page, headers=PRIVATE)


@app.get("/runs/{dag_id}/{run_id:path}")
def report_of_run(dag_id: str, run_id: str, user: GetUserDep, seen: str | None = None) -> Response:
    """With `seen`, it tells an open page whether to load the tab again."""
    access.require_reader(user, dag_id)
    state = RunState.read(dag_id, run_id)
    if seen == state.version:
        return Response(status_code=204, headers=PRIVATE)
    if seen:
        return JSONResponse({"href": state.tab}, headers=PRIVATE)
    if state.summary_uri and not state.pending:
        page = RunResult(state, Project()).page
        return pages.redirect_to_reports(page, urlencode({"run": run_id}))
    if state.pending:
        text = "It will appear here as soon as the run publishes it."
        notice = render_notice("The report is on its way", text, pages.all_reports())
    else:
        heading, link = "This run published no report", pages.all_reports()
        notice = render_notice(heading, state.cause, link, "failed" if state.failed else None)
    return HTMLResponse(served.with_watch(notice.encode(), state.watch), headers=PRIVATE)


@app.exception_handler(HTTPException)
def refusal(request: Request, error: HTTPException) -> Response:
    if error.status_code == 401:
        query = request.url.query
        return pages.through_login(request.url.path + (query and f"?{query}"))
    if error.status_code == 404:
        return pages.notice(404, "No such report", error.detail)
    login = Link(ui_path(f"/api/v2/auth/login?{urlencode({'next': request.url.path})}"), "Log in")
    page = render_notice("This needs Airflow's permission", error.detail, login)
    return HTMLResponse(page, error.status_code, PRIVATE)


@app.exception_handler(AvfError)
def fault(_request: Request, error: AvfError) -> Response:
    return pages.notice(502, "The store could not be read", str(error))


def _elsewhere(reports: DatasetReports, path: str, query: str) -> Response:
    """From a folder to its page, and from an edition that is gone to its day."""
    folder = [step for step in path.split("/") if step]
    guesses = [([*folder, "index.html"], query), ([*folder, "report.html"], query)]
    if path.endswith("/report.html"):
        guesses.append(([folder[0], "index.html"], "cleaned"))
    for steps, its_query in guesses:
        if reports.find(page := "/".join(steps)):
            return pages.redirect_to_reports(f"{reports.dataset.name}/{page}", its_query)
    raise HTTPException(404, "It was never published, or it has been cleaned away.")


def _as_tab(page: bytes, state: RunState, project: Project) -> bytes:
    if state.summary_uri and (text := RunResult(state, project).banner):
        page = served.with_banner(page, text, pages.all_reports())
    return served.with_watch(page, state.watch)
