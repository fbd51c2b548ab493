"""The record of what a data set has announced, so that nothing is announced twice."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from pydantic import BaseModel

from avf import storage
from avf.errors import AvfError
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
    def unsent(self, outcomes: Sequence[Outcome]) -> Iterator[list[Outcome]]:
        """The outcomes to send now. No other run sends them, unless the block fails."""
        due: list[Outcome] = []

        def claim(record: _Claims) -> None:
            if self.backfill:
                _note_backfill(record)
            due[:] = [outcome for outcome in outcomes if self._claim(record, outcome)]

        try:
            self._change(claim)
        except AvfError as error:
            # A store that is down fails the run too, and that must not pass in silence.
            log.warning("Sending with no record, so a retry will send again: %s", error)
            yield list(outcomes)
            return
        keys = [key for outcome in due for key in self._keys(outcome)]
        try:
            yield due
        except Exception:
            self._change(lambda record: [record.claims.pop(key, None) for key in keys])
            raise
        if keys:
            self._change(lambda record: record.claims.update(dict.fromkeys(keys, SENT)))

    def _keys(self, outcome: Outcome) -> list[str]:
        day = f"{outcome.date} {outcome.status}"
        return [day, f"backfill {outcome.status}"] if self.backfill else [day]

    def _claim(self, record: _Claims, outcome: Outcome) -> bool:
        keys = self._keys(outcome)
        # A run's own claim is left from a try that died before it could send.
        if all(record.claims.get(key, self.run_id) == self.run_id for key in keys):
            record.claims.update(dict.fromkeys(keys, self.run_id))
            return True
        record.claims.setdefault(keys[0], SENT)
        return False

    def _change(self, change: Callable[[_Claims], object]) -> None:
        def changed(content: bytes | None) -> bytes:
            record = _Claims.model_validate_json(content or "{}")
            change(record)
            return record.model_dump_json().encode()

        storage.update(self.uri, changed)


def _note_backfill(record: _Claims) -> None:
    now = time.time()
    if now - record.backfill_seen > BACKFILL_GAP_SECONDS:
        record.claims = {k: run for k, run in record.claims.items() if not k.startswith("backfill")}
    record.backfill_seen = now
