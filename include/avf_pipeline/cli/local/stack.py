"""A whole Airflow on loopback: API server and UI, scheduler, DAG processor and triggerer."""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import requests
from filelock import FileLock, Timeout

from avf.errors import AvfError, SettingError
from avf_pipeline.cli.local import environment
from avf_pipeline.settings.project import state_folder

USER = "admin"
SERVICES = {
    "api-server": (),
    # Without this flag, each serves its logs on every interface.
    "scheduler": ("--skip-serve-logs",),
    "triggerer": ("--skip-serve-logs",),
    "dag-processor": (),
}
DEFAULTS = {
    "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
    "AIRFLOW__CORE__DEFAULT_TASK_RETRY_DELAY": "30",
    "AIRFLOW__CORE__PARALLELISM": "4",
    "AIRFLOW__DAG_PROCESSOR__DAG_FILE_PROCESSOR_TIMEOUT": "180",
    "AIRFLOW__DAG_PROCESSOR__PARSING_PROCESSES": "1",
}
START_SECONDS, STOP_SECONDS = 300, 20


@dataclass
class Stack:
    url: str
    password: str
    home: Path
    env: dict[str, str] = field(repr=False)
    """With these variables, the `airflow` command acts on this stack."""
    services: dict[str, subprocess.Popen] = field(default_factory=dict)

    def api(self) -> requests.Session:
        """A session that is logged in to the REST API."""
        session = requests.Session()
        session.trust_env = False
        login = {"username": USER, "password": self.password}
        reply = session.post(f"{self.url}/auth/token", json=login, timeout=60)
        reply.raise_for_status()
        session.headers["Authorization"] = f"Bearer {reply.json()['access_token']}"
        return session

    def check(self) -> None:
        for name, process in self.services.items():
            if process.poll() is not None:
                raise AvfError(f"Airflow's {name} stopped; see {self.home / name}.log")


@contextmanager
def running(project: Path, port: int) -> Iterator[Stack]:
    """Yields once the DAGs can be triggered. Port 0 stands for any free one."""
    home = state_folder(project) / "airflow"
    home.mkdir(parents=True, exist_ok=True, mode=0o700)
    with ExitStack() as cleanup:
        try:
            cleanup.enter_context(FileLock(home / "up.lock", timeout=0))
        except Timeout:
            raise SettingError(f"Airflow is already up for {project}") from None
        stack = _configure(project, home, _free(port))
        if _start(stack, "db", "migrate").wait():
            raise AvfError(f"Airflow's database could not be set up; see {home / 'db.log'}")
        cleanup.callback(_stop, stack)
        for name, flags in SERVICES.items():
            stack.services[name] = _start(stack, name, *flags)
        _wait_until_ready(stack)
        yield stack


def _configure(project: Path, home: Path, port: int) -> Stack:
    passwords = home / "passwords.json"
    if not passwords.exists():
        passwords.write_text(json.dumps({USER: secrets.token_urlsafe(12)}))
    signing_key = home / "signing.key"
    if not signing_key.exists():
        signing_key.write_text(secrets.token_urlsafe(64))
    url = f"http://127.0.0.1:{port}"
    own = {
        "AIRFLOW__API__PORT": str(port),
        "AIRFLOW__API__BASE_URL": url,
        "AIRFLOW__API_AUTH__JWT_SECRET": signing_key.read_text(),
        "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{url}/execution/",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": "false",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": f"{USER}:admin",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(passwords),
    }
    env = DEFAULTS | environment(project, home) | own
    return Stack(url, json.loads(passwords.read_text())[USER], home, env)


def _free(port: int) -> int:
    try:
        with socket.create_server(("127.0.0.1", port)) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        raise SettingError(f"port {port}: {os.strerror(error.errno or 0)}; try --port") from None


def _start(stack: Stack, name: str, *arguments: str) -> subprocess.Popen:
    with (stack.home / f"{name}.log").open("wb") as log:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "airflow", name, *arguments],
            env=stack.env,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )


def _wait_until_ready(stack: Stack) -> None:
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        stack.check()
        with suppress(requests.RequestException), stack.api() as api:
            # Its first request is slow enough to time out a task.
            api.get(f"{stack.url}/execution/health", timeout=START_SECONDS)
            health = api.get(f"{stack.url}/api/v2/monitor/health", timeout=60).json()
            dags = api.get(f"{stack.url}/api/v2/dags", timeout=60).json()
            if health["scheduler"]["status"] == "healthy" and dags.get("total_entries"):
                return
        time.sleep(1)
    raise AvfError(f"Airflow did not start in {START_SECONDS} s; see the logs in {stack.home}")


def _stop(stack: Stack) -> None:
    deadline = time.monotonic() + STOP_SECONDS
    for process in stack.services.values():
        process.terminate()
    for process in stack.services.values():
        with suppress(subprocess.TimeoutExpired):
            process.wait(max(0, deadline - time.monotonic()))
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
