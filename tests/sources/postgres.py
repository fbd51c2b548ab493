"""A real PostgreSQL server on loopback."""

import glob
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

PASSWORD = "s3cr'et \\pw"


def programs():
    found = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb")) or [shutil.which("initdb")]
    return found[-1] and Path(found[-1]).parent


@contextmanager
def server():
    """Yields the arguments of a connection, and the log of every statement."""
    # It refuses to run as root, and another user cannot enter pytest's folders.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder, socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
        free.close()
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs() / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-N", "-U", "avf", "-E", "UTF8", "--pwfile=password", "-A", "scram-sha-256")
        options = f"-F -h 127.0.0.1 -p {port} -k '' -c log_statement=all"
        run("pg_ctl", "start", "-l", "log", "-o", options)
        try:
            login = {"user": "avf", "password": PASSWORD, "dbname": "postgres"}
            yield {"host": "127.0.0.1", "port": port} | login, Path(folder, "log")
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
