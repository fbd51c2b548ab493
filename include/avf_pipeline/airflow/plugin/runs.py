"""What a run's Report tab shows, which must agree with the run's own state."""

import datetime as dt
from contextlib import suppress
from dataclasses import dataclass
from typing import Self
from urllib.parse import quote, urlencode

from airflow.models import DagRun, TaskInstance
from airflow.models.xcom import XComModel
from airflow.utils.session import create_session
from sqlalchemy import select
from starlette.exceptions import HTTPException

from avf.errors import AvfError
from avf.table.values import counted
from avf_pipeline.airflow.links import PREFIX, ui_path
from avf_pipeline.airflow.plugin.files import Project
from avf_pipeline.airflow.policy import CAUSE
from avf_pipeline.outcome import PASSING
from avf_pipeline.report.wording import STATUS_LABELS, plain
from avf_pipeline.store.manifest import Edition, fingerprint
from avf_pipeline.store.run import Run

RETURNED = "return_value"
AFTER_PUBLISHING = ("notify", "conclude")
FINISHED = ("success", "failed", "skipped", "upstream_failed", "removed")
DAYS_NAMED = 5


@dataclass(frozen=True)
class RunState:
    """What Airflow's database says of a run."""

    dag_id: str
    run_id: str
    failed: bool
    pending: bool
    """Its report is still to come, or to be replaced."""
    last_work: dt.datetime | None
    run_uri: str | None
    summary_uri: str | None
    cause: str
    """From the first task that failed."""

    @classmethod
    def read(cls, dag_id: str, run_id: str) -> Self:
        this_run = {"dag_id": dag_id, "run_id": run_id}
        with create_session() as session:
            state = session.scalar(select(DagRun.state).filter_by(**this_run))
            columns = (TaskInstance.task_id, TaskInstance.state, TaskInstance.end_date)
            tasks = session.execute(select(*columns).filter_by(**this_run)).all()
            pushed = select(XComModel).filter_by(**this_run).order_by(XComModel.timestamp)
            found = session.scalars(pushed.where(XComModel.key.in_([RETURNED, CAUSE])))
            xcoms = {(x.task_id, x.key): XComModel.deserialize_value(x) for x in found}
        if state is None:
            raise HTTPException(404, f"{dag_id} has no such run.")
        work = [task for task in tasks if task.task_id not in AFTER_PUBLISHING]
        failed = {task.task_id for task in tasks if task.state == "failed"}
        causes = [str(v) for (task, key), v in xcoms.items() if key == CAUSE and task in failed]
        unfinished = not work or any(task.state not in FINISHED for task in work)
        return cls(
            dag_id,
            run_id,
            failed=state == "failed",
            pending=state in ("queued", "running") and unfinished,
            last_work=max((task.end_date for task in work if task.end_date), default=None),
            run_uri=xcoms.get(("resolve", RETURNED)),
            summary_uri=xcoms.get(("publish", RETURNED)),
            cause=causes[0] if causes else "The logs of its tasks say why.",
        )

    @property
    def tab(self) -> str:
        return ui_path(f"{PREFIX}/runs/{quote(self.dag_id)}/{quote(self.run_id, safe='')}")

    @property
    def version(self) -> str:
        """Changes when the tab should."""
        return "pending" if self.pending else fingerprint(self.failed, self.last_work)

    @property
    def watch(self) -> str:
        """An address that tells an open page of such a change, as Airflow never reloads a tab."""
        return f"{self.tab}?{urlencode({'seen': self.version})}"


class RunResult:
    """A run that has published, with its days as far as the store still knows them."""

    def __init__(self, state: RunState, project: Project) -> None:
        assert state.summary_uri
        self.state = state
        self.name, self._last_day, self._last_edition = state.summary_uri.split("/")[-4:-1]
        self.days: list[dt.date] = []
        self.editions: dict[dt.date, Edition] = {}
        project.reports_of(self.name).connect()
        with suppress(AvfError):  # `avf clean` removes a run's records in the end.
            run = Run.read(str(state.run_uri))
            self.days, self.editions = run.days, run.published

    @property
    def page(self) -> str:
        """Below reports/: the first day that failed, or the last for review, or else the last."""
        editions = sorted(self.editions.items())
        failing = [pair for pair in editions if pair[1].status not in PASSING]
        for_review = [pair for pair in editions if pair[1].status == "review"]
        if not editions:
            return f"{self.name}/{self._last_day}/{self._last_edition}/report.html"
        day, edition = failing[0] if failing else (for_review or editions)[-1]
        return f"{self.name}/{day}/{edition.folder.rpartition('/')[2]}/report.html"

    @property
    def banner(self) -> str | None:
        """What the page of one day does not say of the run."""
        days_by_status: dict[str, list[dt.date]] = {}
        for day in self.days:
            status = self.editions[day].status if day in self.editions else "failed"
            days_by_status.setdefault(status, []).append(day)
        a_day_failed = any(status not in PASSING for status in days_by_status)
        sentences = []
        if self.state.failed and not a_day_failed:
            sentences.append(f"This run failed: {plain(self.state.cause)}")
        if len(self.days) > 1:
            listed = [
                f"{label}: {_some(days_by_status[status])}."
                for status, label in reversed(STATUS_LABELS.items())
                if status in days_by_status
            ]
            sentences.append(
                " ".join([f"This is one of the run's {len(self.days):,} days.", *listed])
            )
        return " ".join(sentences) or None


def _some(days: list[dt.date]) -> str:
    return ", ".join(map(str, days)) if len(days) <= DAYS_NAMED else counted(len(days), "day")
