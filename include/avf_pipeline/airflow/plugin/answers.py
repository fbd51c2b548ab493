"""The answers on a day's report, as JSON for its buttons."""

import datetime as dt
from typing import Any
from urllib.parse import quote, urlencode

from airflow.api_fastapi.auth.managers.models.base_user import BaseUser
from airflow.api_fastapi.core_api.security import GetUserDep
from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from avf.errors import AvfError, SettingError
from avf_pipeline.airflow.links import PREFIX, ui_path
from avf_pipeline.airflow.plugin import access
from avf_pipeline.airflow.plugin.files import DatasetReports, Project
from avf_pipeline.airflow.plugin.pages import PRIVATE
from avf_pipeline.answering.published import PublishedReport
from avf_pipeline.store.answers import MAX_REASON, Answer, AnswerLog, Kind, give, undo

MOUNT = "/answers"
CHANGES = [Depends(access.refuse_other_sites)]

app = FastAPI(openapi_url=None)


class Given(BaseModel):
    kind: Kind
    target: str | None = None
    row: int | None = Field(default=None, ge=0, lt=2**62)
    until: dt.date | None = None
    reason: str | None = Field(default=None, max_length=MAX_REASON)

    def on(self, report: PublishedReport) -> Answer:
        reason = (self.reason or "").strip()
        match self:
            case Given(kind="incident"):
                return Answer(kind="incident", date=report.date, reason=reason)
            case Given(kind="accept", target=str(alarm)):
                return report.accept(alarm, reason)
            case Given(kind="mute", target=str(target), until=dt.date() as until):
                return report.mute(target, until, reason)
            case Given(kind="fine" | "bad", row=int(row)):
                return report.mark([row], self.kind, reason)[0]
        needed = {"accept": "an alarm", "mute": "an alarm or a pattern, and a last day"}
        raise SettingError(f"This answer needs {needed.get(self.kind, 'a row')}")


def address(name: str, date: str, edition: str) -> str:
    query = urlencode({"edition": edition})
    return ui_path(f"{PREFIX}{MOUNT}/{quote(name)}/{quote(date)}?{query}")


@app.get("/{name}/{date}")
def listed(name: str, date: dt.date, user: GetUserDep, edition: str | None = None) -> Response:
    reports = Project().reports_of(name)
    report = _report(user, reports, date, edition)
    return _reply(user, reports, report, AnswerLog.read(reports.store, name))


@app.post("/{name}/{date}", dependencies=CHANGES)
def add(
    name: str, date: dt.date, given: Given, user: GetUserDep, edition: str | None = None
) -> Response:
    reports = Project().reports_of(name)
    access.require_editor(user, reports.dag_id)
    report = _report(user, reports, date, edition)
    log = give(reports.store, name, [given.on(report)], user.get_name())
    return _reply(user, reports, report, log)


@app.delete("/{name}/{date}/{id}", dependencies=CHANGES)
def remove(
    name: str, date: dt.date, id: str, user: GetUserDep, edition: str | None = None
) -> Response:
    reports = Project().reports_of(name)
    access.require_editor(user, reports.dag_id)
    report = _report(user, reports, date, edition)
    return _reply(user, reports, report, undo(reports.store, name, [id], user.get_name()))


@app.exception_handler(HTTPException)
def refusal(_request: Request, error: HTTPException) -> Response:
    expired = "Your login has expired: reload the page."
    return _refused(error.status_code, expired if error.status_code == 401 else error.detail)


@app.exception_handler(RequestValidationError)
def malformed(_request: Request, error: RequestValidationError) -> Response:
    fault = error.errors()[0]
    return _refused(400, f"{fault['loc'][-1]}: {fault['msg']}")


@app.exception_handler(AvfError)
def fault(_request: Request, error: AvfError) -> Response:
    return _refused(400 if isinstance(error, SettingError) else 502, str(error))


def _report(
    user: BaseUser, reports: DatasetReports, date: dt.date, edition: str | None
) -> PublishedReport:
    access.require_reader(user, reports.dag_id)
    reports.connect()
    return PublishedReport.read(reports.dataset, date, edition)


def _reply(
    user: BaseUser, reports: DatasetReports, report: PublishedReport, log: AnswerLog
) -> Response:
    used = {id for ids in report.outcome.answers.values() for id in ids}
    shown: list[dict[str, Any]] = []
    for answer in filter(report.bears_on, log.live()):
        fields = answer.model_dump(mode="json", include={"kind", "date", "until", "reason"})
        fields |= answer.given.model_dump(mode="json", include={"by", "at"})
        fields |= {"id": answer.id, "used": answer.id in used}
        if answer.row is None:
            shown.append(fields | {"target": answer.target or None, "row": None})
        shown += [fields | {"target": None, "row": row} for row in report.rows_of(answer)]
    can_edit, rerun = access.may_edit(user, reports.dag_id), ui_path(f"/dags/{reports.dag_id}")
    return JSONResponse({"can_edit": can_edit, "answers": shown, "rerun": rerun}, headers=PRIVATE)


def _refused(code: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, code, PRIVATE)
