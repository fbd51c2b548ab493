"""The record of what a data set has announced, so that nothing is announced twice."""

import datetime as dt
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from pydantic import BaseModel

from avf import storage
from avf.errors import AvfError
from avf.results import Alarm
from avf_pipeline.airflow.notify.message import News
from avf_pipeline.outcome import Outcome

log = logging.getLogger(__name__)

BACKFILL_GAP_SECONDS = 6 * 3600
"""Airflow does not tell a task which backfill it is in. A pause this long starts a new one."""
SENT = ""


class _Claims(BaseModel):
    format_version: int = 1
    claims: dict[str, str] = {}
    """For each piece of news, the run that is sending it, or `SENT`."""
    backfill_seen: float = 0.0


@dataclass(frozen=True)
class Ledger:
    """One channel's record, as one run sees it."""

    uri: str
    run_id: str
    backfill: bool

    @contextmanager
    def unsent(self, outcomes: Sequence[Outcome]) -> Iterator[list[News]]:
        """What to send now. No other run sends it, unless the block fails."""
        due: list[News] = []
        mine: set[str] = set()

        def claim(record: _Claims) -> None:
            if self.backfill:
                _note_backfill(record)
            # The run's own claims are left from a try that died before it could send.
            record.claims = {key: run for key, run in record.claims.items() if run != self.run_id}
            due[:] = [news for outcome in outcomes if (news := self._claim(record, outcome))]
            mine.clear()
            mine.update(key for key, run in record.claims.items() if run == self.run_id)

        try:
            self._change(claim)
        except AvfError as error:
            # A store that is down fails the run too, and that must not pass in silence.
            log.warning("Sending with no record, so a retry will send again: %s", error)
            yield [News(outcome, _live_alarms(outcome)) for outcome in outcomes]
            return
        try:
            yield due
        except Exception:
            self._change(lambda record: [record.claims.pop(key, None) for key in mine])
            raise
        if mine:
            self._change(lambda record: record.claims.update(dict.fromkeys(mine, SENT)))

    def _claim(self, record: _Claims, outcome: Outcome) -> News | None:
        claims, day = record.claims, f"{outcome.date} {outcome.status}"
        if day in claims:
            return None
        alarms, new = _live_alarms(outcome), []
        for alarm in alarms:
            keys = _alarm_keys(alarm, outcome)
            if claimed := [claims[key] for key in keys if key in claims]:
                # `since` may move on as old days leave the baseline; this day then links up.
                claims.setdefault(keys[-1], self.run_id if self.run_id in claimed else SENT)
            else:
                new.append(alarm)
        if alarms and not new:
            return None
        backfill = f"backfill {outcome.status}"
        if self.backfill and claims.setdefault(backfill, self.run_id) != self.run_id:
            claims[day] = SENT
            return None
        keys = [key for alarm in new for key in _alarm_keys(alarm, outcome)] or [day]
        claims.update(dict.fromkeys(keys, self.run_id))
        return News(outcome, new, len(alarms) - len(new))

    def _change(self, change: Callable[[_Claims], object]) -> None:
        def changed(content: bytes | None) -> bytes:
            record = _Claims.model_validate_json(content or "{}")
            change(record)
            return record.model_dump_json().encode()

        storage.update(self.uri, changed)


def _live_alarms(outcome: Outcome) -> list[Alarm]:
    alarms = outcome.analysis.verdict.alarms if outcome.analysis else []
    return [alarm for alarm in alarms if alarm.muted is None]


def _alarm_keys(alarm: Alarm, outcome: Outcome) -> list[str]:
    """One for each day that it has been open. Alarms that share a key are the same incident."""
    day = dt.date.fromisoformat(str(outcome.date))
    since = min(day, dt.date.fromisoformat(alarm.since or str(day)))
    return [f"{since + dt.timedelta(n)} alarm {alarm.id}" for n in range((day - since).days + 1)]


def _note_backfill(record: _Claims) -> None:
    now = time.time()
    if now - record.backfill_seen > BACKFILL_GAP_SECONDS:
        record.claims = {k: run for k, run in record.claims.items() if not k.startswith("backfill")}
    record.backfill_seen = now
