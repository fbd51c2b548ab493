"""Keeps `avf clean` and running tasks apart.

A task marks its run as open and then waits out any lease. Cleaning takes the lease and then spares
every open run. Whichever comes second sees the other.
"""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from avf import storage
from avf.errors import StorageError
from avf_pipeline.store import Store

LEASE_SECONDS = 600


def wait_for_cleaning(store: Store, name: str) -> None:
    while _seconds_left(storage.read_bytes(_uri(store, name))) > 0:
        time.sleep(1)


@contextmanager
def cleaning(store: Store, name: str) -> Iterator[Callable[[], None]]:
    """Hold the lease. Call what this yields before each removal; it fails if the lease was lost."""
    uri, token = _uri(store, name), uuid.uuid4().hex.encode()
    renewed = 0.0

    def extend(held: bytes | None, seconds: float) -> bytes:
        live, mine = _seconds_left(held) > 0, bool(held and held.endswith(token))
        if (renewed and not (live and mine)) or (live and not mine):
            raise StorageError(f"{name}: another `avf clean` is at work, or this one stalled")
        return b"%d %s" % (time.time() + seconds, token)

    def hold() -> None:
        nonlocal renewed
        if time.time() - renewed > LEASE_SECONDS / 10:
            storage.update(uri, lambda held: extend(held, LEASE_SECONDS))
            renewed = time.time()

    hold()
    try:
        yield hold
    finally:
        storage.update(uri, lambda held: b"" if held and held.endswith(token) else None)


def _uri(store: Store, name: str) -> str:
    return storage.join(store.notes(name), "cleaning")


def _seconds_left(lease: bytes | None) -> float:
    return int(lease.split()[0]) - time.time() if lease else 0
