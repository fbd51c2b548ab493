"""A real Spark cluster on loopback: a master and two workers, each a process of its own."""

import json
import os
import signal
import socket
import subprocess
from collections import Counter, defaultdict
from contextlib import suppress

from tests.emr.nodes import Node
from tests.emr.support import SPARK_HOME, until


class Standalone:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.folder, self.url, self.processes = folder, f"spark://127.0.0.1:{port}", {}
        self._port = port
        # The workers have no AWS keys: a job must bring its own.
        self._environment = Node(folder / "node", "http://127.0.0.1:9", SPARK_HOME).environment
        del self._environment["AWS_ACCESS_KEY_ID"], self._environment["AWS_SECRET_ACCESS_KEY"]
        (folder / "events").mkdir()
        self.conf = {
            "spark.driver.host": "127.0.0.1",
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.scheduler.maxRegisteredResourcesWaitingTime": "600s",
            "spark.cores.max": "2",
            "spark.executor.cores": "1",
            "spark.eventLog.enabled": "true",
            "spark.eventLog.compress": "false",
            "spark.eventLog.rolling.enabled": "false",
            "spark.eventLog.dir": str(folder / "events"),
        }

    def start(self):
        self._start("master", "master.Master", "--port", str(self._port))
        for name in ("one", "two"):
            options = ("--cores", "1", "--memory", "1g", "--work-dir", self.folder / name)
            self._start(name, "worker.Worker", *options, self.url)
        until(
            lambda: (self.folder / "master.log").read_text().count("Registering worker") >= 2, 600
        )

    def kill(self, name):
        """The worker and its executor, at once, as when a machine is lost."""
        with suppress(ProcessLookupError):
            os.killpg(self.processes[name].pid, signal.SIGKILL)
        self.processes.pop(name).wait()

    def stop(self):
        for name in list(self.processes):
            self.kill(name)

    def executor_log(self, name):
        return "".join(log.read_text() for log in (self.folder / name).glob("app-*/*/stderr"))

    def events(self, kind):
        (log,) = (self.folder / "events").glob("app-*")
        return [e for e in map(json.loads, log.read_text().splitlines()) if e["Event"] == kind]

    def seconds_by_executor(self):
        """For each title of work, the time that each executor spent on it."""
        titles = {
            stage: job["Properties"].get("spark.job.description")
            for job in self.events("SparkListenerJobStart")
            for stage in job["Stage IDs"]
        }
        spent = defaultdict(Counter)
        for end in self.events("SparkListenerTaskEnd"):
            task = end["Task Info"]
            seconds = (task["Finish Time"] - task["Launch Time"]) / 1000
            spent[titles[end["Stage ID"]]][task["Executor ID"]] += seconds
        return spent

    def _start(self, name, daemon, *options):
        command = [SPARK_HOME / "bin" / "spark-class", f"org.apache.spark.deploy.{daemon}"]
        with (self.folder / f"{name}.log").open("w") as log:
            self.processes[name] = subprocess.Popen(
                [*command, "--host", "127.0.0.1", "--webui-port", "0", *options],
                env=self._environment,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
