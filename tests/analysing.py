"""Running the detector on a table and reading its files back."""

import csv
import tempfile
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from avf.options import Options
from avf.results import Analysis, Metrics
from avf.table.rows import Rows
from avf_pipeline.analysis import analyse, measure
from avf_pipeline.monitor.verdict import Silenced


@dataclass
class Result:
    analysis: Analysis
    scores: list[float]
    outliers: list[dict]
    findings: list[dict]
    metrics: Metrics | None
    downloads: dict[str, list[dict]]

    def flagged(self, kind=None):
        return {int(line["avf_row"]) for line in self.findings if kind in (None, line["kind"])}

    def treatment(self, name):
        return next(column.treatment for column in self.analysis.columns if column.name == name)


def as_rows(data):
    return data if data is None or isinstance(data, Rows) else Rows.from_table(pa.table(data))


def run(data, baseline=None, history=None, mutes=(), accepted=(), **settings):
    options = Options(all_scores=True, **settings)
    silenced = Silenced(history and history.date, mutes, accepted)
    against = {"baseline": as_rows(baseline), "history": history, "silenced": silenced}
    with tempfile.TemporaryDirectory() as out:
        analysis = analyse(as_rows(data), options, out, **against)
        scores = pq.read_table(analysis.files["scores"])["avf_score"].to_pylist()
        outliers, findings = (read_csv(analysis.files[name]) for name in ("outliers", "findings"))
        metrics = measure(analysis, options)
        downloads = {n: read_csv(uri) for n, uri in analysis.files.items() if "-" in n}
    analysis.files.clear()
    return Result(analysis, scores, outliers, findings, metrics, downloads)


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
