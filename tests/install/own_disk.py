"""An Airflow plugin that gives each task an empty disk, and logs what it writes anywhere else."""

import os
import sys
import tempfile

from airflow.listeners import hookimpl
from airflow.plugins_manager import AirflowPlugin

DISKS = os.environ["TEST_DISKS"]


class Listener:
    @hookimpl
    def on_task_instance_running(self, previous_state, task_instance):
        disk = tempfile.mkdtemp(prefix=f"{task_instance.task_id}-", dir=DISKS)
        os.environ["TMPDIR"] = os.environ["HOME"] = tempfile.tempdir = disk
        os.chdir(disk)
        log = os.open(f"{DISKS}/elsewhere", os.O_WRONLY | os.O_CREAT | os.O_APPEND)

        def audit(event, arguments):
            if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
                path = arguments[0]
                if isinstance(path, int) or "__pycache__" in str(path):
                    return
                if not os.path.abspath(path).startswith((disk, "/dev/")):
                    os.write(log, f"{task_instance.task_id}: {path}\n".encode())

        sys.addaudithook(audit)


class OwnDisk(AirflowPlugin):
    name = "own_disk"
    listeners = [Listener()]  # noqa: RUF012
