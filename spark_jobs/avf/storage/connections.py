"""Which credentials reach which `s3://` addresses."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from avf.storage.s3_access import Access

EVERYTHING = "s3://"
_by_prefix: dict[str, Access | None] = {}


def connect(prefix: str, access: Access | None) -> None:
    """Reach all below `prefix` with `access`, or with boto3's default chain if that is None.

    Where prefixes overlap, the longest decides.
    """
    _by_prefix[prefix if prefix == EVERYTHING else prefix.rstrip("/") + "/"] = access


def disconnect_all() -> None:
    _by_prefix.clear()


def connected(uri: str) -> Access | None:
    matches = [prefix for prefix in list(_by_prefix) if f"{uri}/".startswith(prefix)]
    return _by_prefix[max(matches, key=len)] if matches else None
