"""A connection's identity for a Spark job that the task starts, renewed while the job runs."""

import datetime as dt
import json
import logging
import os
import shlex
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from airflow.sdk.log import mask_secret

from avf import storage
from avf_pipeline.airflow.targets.connection import aws_hook

RENEW_SECONDS = 300.0
# botocore asks again 15 minutes before the end that it is told, so 1 minute after a renewal is due.
TOLD_LIFE = dt.timedelta(minutes=15, seconds=RENEW_SECONDS + 60)
# What would come before the job's own configuration in botocore's default chain.
OTHER_IDENTITIES = (
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_PROFILE",
    "AWS_DEFAULT_PROFILE",
    "AWS_ROLE_ARN",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class JobCredentials:
    environment: dict[str, str] = field(repr=False)
    """All the variables of the job's processes on this machine."""
    server: dict[str, str] = field(default_factory=dict)
    """The variables that name the connection's region and endpoint."""
    has_keys: bool = False


@contextmanager
def job_credentials(aws_conn_id: str | None) -> Iterator[JobCredentials]:
    """The job reads its keys from a private file, by botocore's `credential_process`."""
    if not aws_conn_id:
        yield JobCredentials(dict(os.environ))
        return
    hook = aws_hook(aws_conn_id, "s3")
    config = hook.conn_config
    named = {
        "AWS_DEFAULT_REGION": config.region_name,
        "AWS_ENDPOINT_URL_S3": config.get_service_endpoint_url("s3"),
    }
    server = {name: value for name, value in named.items() if value}
    # A connection with no identity of its own leaves the job to the default chain, which renews.
    if not (config.aws_access_key_id or config.role_arn or config.profile_name):
        yield JobCredentials({**os.environ, **server}, server)
        return
    with tempfile.TemporaryDirectory(prefix="avf-") as folder:
        keys, profile = f"{folder}/keys.json", f"{folder}/config"
        _write_keys(aws_conn_id, keys)
        setting = f"[default]\ncredential_process = cat {shlex.quote(keys)}\n"
        storage.write_bytes(profile, setting.encode())
        kept = {name: value for name, value in os.environ.items() if name not in OTHER_IDENTITIES}
        files = {"AWS_CONFIG_FILE": profile, "AWS_SHARED_CREDENTIALS_FILE": os.devnull}
        ended = threading.Event()
        renewing = threading.Thread(target=_renew, args=(aws_conn_id, keys, ended), daemon=True)
        renewing.start()
        try:
            yield JobCredentials(kept | server | files, server, has_keys=True)
        finally:
            ended.set()
            renewing.join()


def _renew(aws_conn_id: str, path: str, ended: threading.Event) -> None:
    while not ended.wait(RENEW_SECONDS):
        try:
            _write_keys(aws_conn_id, path)
        except Exception as error:  # The keys in use may well outlast the fault.
            log.warning("Could not renew the keys of %s: %s", aws_conn_id, error)


def _write_keys(aws_conn_id: str, path: str) -> None:
    """A new session assumes the connection's role anew, so the keys have their whole life left."""
    keys = aws_hook(aws_conn_id, "s3").get_session().get_credentials().get_frozen_credentials()
    for secret in filter(None, (keys.secret_key, keys.token)):
        mask_secret(secret)
    reply = {
        "Version": 1,
        "AccessKeyId": keys.access_key,
        "SecretAccessKey": keys.secret_key,
        "SessionToken": keys.token,
        "Expiration": (dt.datetime.now(dt.UTC) + TOLD_LIFE).isoformat(),
    }
    storage.write_bytes(path, json.dumps(reply).encode())
