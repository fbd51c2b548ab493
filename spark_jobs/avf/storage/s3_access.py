"""S3 clients: their credentials, their region, and how long they wait."""

import logging
import os
import threading
import time
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import ClientError, ConnectTimeoutError, ReadTimeoutError

from avf.errors import SettingError

TRIES = 5
TIMEOUT_SECONDS = 15.0
"""Of silence from the server. A slow transfer that keeps moving has no limit."""
PAUSE_SECONDS = 30.0
"""After a call has timed out on every try, further calls fail at once for this long."""

log = logging.getLogger(__name__)
_creating = threading.Lock()  # boto3's sessions are not thread-safe. Its clients are.


@dataclass(eq=False)
class Access:
    """Credentials, and the server that they are for. botocore renews temporary ones."""

    session: boto3.Session = field(default_factory=boto3.Session)
    endpoint: str | None = None
    config: Config | None = None
    verify: bool | str | None = None
    _clients: dict[int, Any] = field(default_factory=dict, init=False, repr=False)

    def client(self, uri: str) -> Any:
        """This process's client: a forked one must not share its parent's sockets."""
        with _creating:
            if os.getpid() not in self._clients:
                if self.session.get_credentials() is None:
                    raise SettingError(f"{uri}: no AWS credentials were found")
                self._clients[os.getpid()] = self._new_client()
            return self._clients[os.getpid()]

    def _new_client(self) -> Any:
        config = Config(
            connect_timeout=TIMEOUT_SECONDS,
            read_timeout=TIMEOUT_SECONDS,
            retries={"mode": "standard", "total_max_attempts": TRIES},
            max_pool_connections=32,
            # Some servers answer a range with the checksum of the whole object.
            response_checksum_validation="when_required",
        )
        # The region is only where to ask first: botocore follows S3's redirect to the bucket's.
        client = self.session.client(
            "s3",
            region_name=self.session.region_name or os.getenv("AWS_REGION") or "us-east-1",
            endpoint_url=self.endpoint,
            verify=self.verify,
            config=config.merge(self.config) if self.config else config,
        )
        _Watchdog(client)
        return client


def default_access() -> Access:
    """boto3's default chain, as the environment now sets it."""
    variables = tuple(item for item in os.environ.items() if item[0].startswith("AWS_"))
    with _creating:
        return _default(variables)


@lru_cache(maxsize=8)
def _default(_environment: tuple[tuple[str, str], ...]) -> Access:
    return Access()


@dataclass(frozen=True)
class ClientSettings:
    """What a library with an S3 client of its own needs. Temporary keys last 10 minutes or more."""

    region: str
    endpoint: str | None
    """None for AWS's own."""
    access_key: str
    secret_key: str = field(repr=False)
    token: str | None = field(repr=False)


def settings_of(access: Access, uri: str, bucket: str) -> ClientSettings:
    client = access.client(uri)
    try:
        reply = client.head_bucket(Bucket=bucket)
    except ClientError as error:  # A refusal names the region too.
        reply = error.response
    region = reply["ResponseMetadata"]["HTTPHeaders"].get("x-amz-bucket-region")
    endpoint = client.meta.endpoint_url
    usual = endpoint.endswith((".amazonaws.com", ".amazonaws.com.cn")) and "//s3." in endpoint
    keys = access.session.get_credentials().get_frozen_credentials()
    return ClientSettings(
        region or client.meta.region_name,
        None if usual else endpoint,
        keys.access_key,
        keys.secret_key,
        keys.token,
    )


class _Watchdog:
    """Logs each retry, and keeps a stalled server from costing every call its full wait."""

    def __init__(self, client: Any) -> None:
        self._paused_until = 0.0
        client.meta.events.register("before-parameter-build.s3", self._before_call)
        client.meta.events.register_first("needs-retry.s3", self._after_try)

    def _before_call(self, params: dict[str, Any], context: dict[str, Any], **_: Any) -> None:
        if time.monotonic() < self._paused_until:
            raise OSError("the server does not answer")
        context["uri"] = f"s3://{params['Bucket']}/{params.get('Key') or params.get('Prefix', '')}"

    def _after_try(
        self, attempts: int, response: Any, caught_exception: Any, request_dict: Any, **_: Any
    ) -> None:
        timed_out = isinstance(caught_exception, ReadTimeoutError | ConnectTimeoutError)
        if timed_out:
            cause = f"no answer in {TIMEOUT_SECONDS:g} s"
        elif caught_exception:
            cause = "the connection failed"
        elif response[0].status_code in (500, 502, 503, 504):
            cause = f"the server answered {response[0].status_code}"
        else:
            return
        uri = request_dict["context"]["uri"]
        if attempts < TRIES:
            log_retry(uri, cause, attempts)
        elif timed_out:
            log.warning("%s: %s; leaving the server alone for %g s", uri, cause, PAUSE_SECONDS)
            self._paused_until = time.monotonic() + PAUSE_SECONDS


def log_retry(uri: str, cause: str, failed: int) -> None:
    log.warning("%s: %s; trying again (%d of %d)", uri, cause, failed + 1, TRIES)
