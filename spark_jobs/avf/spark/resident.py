"""Lets a Python worker keep its items from one pass to the next, with all that they decoded.

Spark reuses its workers but does not send a task to the same one twice. So a task works on the
share that its worker holds, and says which that was. Any share that none took is then asked for.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Share:
    key: str
    """The same for all shares of one list of items."""
    number: int
    items: Sequence[Any]


_held: Share | None = None


def held_instead_of(share: Share) -> Share:
    global _held
    if _held is None or _held.key != share.key:
        _held = share
    return _held
