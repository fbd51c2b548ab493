"""Renewed keys for executors on other machines, which cannot ask the Airflow task for them."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import boto3

from avf import storage
from avf.storage.connections import EVERYTHING
from avf.storage.s3_access import Access, default_access
from avf.table.engine import Engine, Item, Result


class SendingKeys:
    """An engine whose every pass carries the keys that the driver holds as the pass starts."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.keeps_items = engine.keeps_items

    def map(
        self, work: Callable[[Item], Result], items: Sequence[Item], title: str = ""
    ) -> list[Result]:
        return self._engine.map(_with_keys(work), items, title)

    def fold(
        self,
        work: Callable[[Item], Result],
        merge: Callable[[list[Result]], Result],
        items: Sequence[Item],
        title: str = "",
    ) -> Result:
        return self._engine.fold(_with_keys(work), merge, items, title)


def _with_keys(work: Callable[[Item], Result]) -> Callable[[Item], Result]:
    keys = default_access().session.get_credentials().get_frozen_credentials()
    return partial(_connected, (keys.access_key, keys.secret_key, keys.token), work)


def _connected(keys: tuple[str, ...], work: Callable[[Item], Result], item: Item) -> Result:
    storage.connect(EVERYTHING, _access(keys))
    return work(item)


@lru_cache(maxsize=1)
def _access(keys: tuple[str, ...]) -> Access:
    return Access(boto3.Session(*keys))
