"""Keeps `avf clean` and `avf remove` apart from running tasks.

A task marks its run as open and then waits out any lease. Cleaning takes the lease and then spares
every open run. Whichever comes second sees the other. On disk the lease is a lock, which needs no
free space. On S3 it is a file with an expiry time, which its holder renews.
"""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from filelock import FileLock, Timeout

from avf import storage
from avf.errors import StorageError
from avf_pipeline.store import Store

LEASE_SECONDS = 600
LOCK_WAIT_SECONDS = 2
Renew = Callable[[], None]


def wait_for_cleaning(store: Store, name: str) -> None:
    uri = _uri(store, name)
    if storage.is_local(uri):
        with _locked(uri, -1):
            return
    while _seconds_left(storage.read_bytes(uri)) > 0:
        time.sleep(1)


@contextmanager
def cleaning(store: Store, name: str) -> Iterator[Renew]:
    """Hold the lease. Call what this yields before each removal; it fails if the lease was lost."""
    uri = _uri(store, name)
    lease = partial(_locked, seconds=LOCK_WAIT_SECONDS) if storage.is_local(uri) else _leased
    with lease(uri) as renew:
        yield renew


@contextmanager
def _locked(uri: str, seconds: float) -> Iterator[Renew]:
    try:
        held = FileLock(uri, timeout=seconds).acquire()
    except Timeout:
        raise StorageError(f"{uri}: another `avf clean` is at work") from None
    except OSError as error:
        raise StorageError(f"{uri}: {error.strerror}") from error
    with held:
        yield lambda: None


@contextmanager
def _leased(uri: str) -> Iterator[Renew]:
    token, renewed = uuid.uuid4().hex.encode(), 0.0

    def extend(held: bytes | None) -> bytes:
        live, mine = _seconds_left(held) > 0, bool(held and held.endswith(token))
        if (renewed and not (live and mine)) or (live and not mine):
            raise StorageError(f"{uri}: another `avf clean` is at work, or this one stalled")
        return b"%d %s" % (time.time() + LEASE_SECONDS, token)

    def renew() -> None:
        nonlocal renewed
        if time.time() - renewed > LEASE_SECONDS / 10:
            storage.update(uri, extend)
            renewed = time.time()

    renew()
    try:
        yield renew
    finally:
        storage.update(uri, lambda held: b"" if held and held.endswith(token) else None)


def _uri(store: Store, name: str) -> str:
    # A copy of a store has the empty file, which is a free lease of either kind.
    return storage.join(store.notes(name), "cleaning")


def _seconds_left(lease: bytes | None) -> float:
    return int(lease.split()[0]) - time.time() if lease else 0
