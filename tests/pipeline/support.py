"""Runs the product's tasks in the DAG's order, without Airflow, and makes small data for them."""

import csv
import datetime as dt
import io
import json
import random
import subprocess
import sys
import uuid

import yaml
from click.testing import CliRunner

from avf import storage
from avf.errors import AvfError
from avf.table.engine import Threads
from avf_pipeline.cli import main
from avf_pipeline.cluster import job
from avf_pipeline.failure import Fault
from avf_pipeline.settings import load_dataset
from avf_pipeline.stages.workflow import Skip, Workflow
from avf_pipeline.store.run import Run

WORKFLOWS = {}


def day(number):
    """Day 1 is 1 March 2024."""
    return dt.date(2024, 2, 29) + dt.timedelta(number)


def payments(seed, rows=200, **last_row):
    """CSV text. The last row takes any values that are given."""
    chance = random.Random(seed)
    table = [
        {
            "id": f"p{seed}-{number}",
            "country": chance.choices(["SE", "DE", "FR"], [6, 3, 1])[0],
            "channel": chance.choice(["web", "shop"]),
            "amount": round(chance.uniform(1, 100), 2),
        }
        for number in range(rows)
    ]
    table[-1] |= last_row
    writer = csv.DictWriter(text := io.StringIO(), table[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(table)
    return text.getvalue()


class Project:
    """A data set file in `folder`, with its source and store under the URI `root`."""

    def __init__(self, folder, root=None, **keys):
        self.folder, self.root = folder, root or str(folder)
        self.file = folder / "include" / "datasets" / "payments.yaml"
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.keys = {
            "source": f"{self.root}/in/{{date}}/*.csv",
            "store": f"{self.root}/store",
            "method": "avf",
            "top": 5,
            "id": "id",
            "baseline": {"days": 3, "min_days": 2},
        }
        self.set(**keys)

    def set(self, **keys):
        self.keys |= keys
        self.file.write_text(yaml.safe_dump(self.keys))
        self.dataset = load_dataset(self.file)

    def put(self, number, text=None, name="a.csv"):
        uri = f"{self.root}/in/{day(number)}/{name}"
        content = payments(number) if text is None else text
        storage.write_bytes(uri, content.encode() if isinstance(content, str) else content)
        return uri

    def fill(self, first, last):
        for number in range(first, last + 1):
            self.put(number)
        return self

    def run(self, first, last=None):
        """The outcome of one day, or those of a range."""
        found = run_days(self.dataset, [day(n) for n in range(first, (last or first) + 1)])
        return found if last else found[0]


def attempt(task):
    """As Airflow runs a task: it retries a passing fault, and goes on to the next in any case."""
    for _ in range(2):
        try:
            return task()
        except Skip:
            break
        except AvfError as error:
            if Fault.of(error).permanent:
                break
    return None


def begin(dataset, days):
    """Run the tasks before `plan`."""
    workflow = Workflow(dataset, days, uuid.uuid4().hex)
    uri = workflow.resolve()
    WORKFLOWS[uri] = workflow
    attempt(workflow.ingest)
    attempt(workflow.validate)
    return Run.read(uri)


def prepare(dataset, date):
    """The URI of the job's spec."""
    return attempt(WORKFLOWS[begin(dataset, [date]).uri].plan)


def finish(uri):
    """Run the tasks after `score`, for the run with that spec or URI."""
    workflow = WORKFLOWS[Run.read(uri).uri]
    attempt(workflow.evaluate)
    attempt(workflow.publish)
    found = workflow.outcomes()
    attempt(workflow.conclude)
    return found


def complete(run):
    if spec := attempt(WORKFLOWS[run.uri].plan):
        attempt(lambda: job.run_if_small(spec) or job.main(spec, Threads()))
    return finish(run.uri)


def run_days(dataset, days):
    return complete(begin(dataset, days))


def ranked(outcome):
    return storage.read_bytes(outcome.files["outliers"]).decode()


def attempts(project, stage):
    """The days on which that stage wrote files, once for each attempt."""
    files = storage.list_files(f"{project.dataset.store}/data/payments")
    folders = {tuple(file.uri.split("/data/payments/")[1].split("/")[:2]) for file in files}
    return sorted(date for date, folder in folders if folder.startswith(f"{stage}-"))


def dates(*numbers):
    return [str(day(number)) for number in numbers]


def write_suite(project, *checks):
    """Each check is a type without its `expect_`, the arguments, and perhaps a severity."""
    listed = [
        {"type": f"expect_{kind}", "kwargs": arguments, "severity": (*severity, "critical")[0]}
        for kind, arguments, *severity in checks
    ]
    path = project.folder / "expectations" / "payments.json"
    storage.write_bytes(str(path), json.dumps({"name": "s", "expectations": listed}).encode())
    return path


def avf(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


KNOWN_COUNTRY = (
    "column_values_to_be_in_set",
    {"column": "country", "value_set": ["SE", "DE", "FR"]},
)


def start_run(file, first, last=None):
    """Start `avf run` for days given by number or by date."""
    first, last = (day(each) if isinstance(each, int) else each for each in (first, last or first))
    days = ["--date", str(first), "--to", str(last)]
    command = [sys.executable, "-m", "avf_pipeline", "run", str(file), *days]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
