"""Who may read a data set's reports, and who may answer them."""

from urllib.parse import urlsplit

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.base_user import BaseUser
from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity, DagDetails
from airflow.models import DagModel
from fastapi import Request
from starlette.exceptions import HTTPException

from avf_pipeline.airflow.links import ui_url

OWN_REQUEST = "X-AVF-Request"


def may_read(user: BaseUser, dag_id: str) -> bool:
    return get_auth_manager().is_authorized_dag(
        method="GET", access_entity=DagAccessEntity.TASK_LOGS, details=_details(dag_id), user=user
    )


def may_edit(user: BaseUser, dag_id: str) -> bool:
    return get_auth_manager().is_authorized_dag(method="PUT", details=_details(dag_id), user=user)


def require_reader(user: BaseUser, dag_id: str) -> None:
    if not may_read(user, dag_id):
        raise HTTPException(403, "Reports are for those who may read their DAG's logs.")


def require_editor(user: BaseUser, dag_id: str) -> None:
    if not may_edit(user, dag_id):
        raise HTTPException(403, f"Answers are for those who may edit the DAG {dag_id}.")


def refuse_other_sites(request: Request) -> None:
    """A browser adds the login cookie to a request that another site's page makes.

    No form or link can set a header. A script can where Airflow's CORS settings allow it, so the
    browser's own account of the sender is checked too: `Origin`, where it gives no better one.
    """
    headers = request.headers
    if site := headers.get("Sec-Fetch-Site"):
        same_origin = site == "same-origin"
    elif origin := headers.get("Origin"):
        same_origin = urlsplit(origin).netloc in (headers.get("Host"), urlsplit(ui_url("")).netloc)
    else:
        same_origin = True
    if not (same_origin and OWN_REQUEST in headers):
        raise HTTPException(403, f"Answers must come from the report, or carry {OWN_REQUEST}.")


def _details(dag_id: str) -> DagDetails:
    return DagDetails(id=dag_id, team_name=DagModel.get_team_name(dag_id))
