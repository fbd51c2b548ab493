"""The outcome of rows that were scored, for a scan and for a published day alike."""

from dataclasses import replace

from avf.results import Analysis, Verdict
from avf_pipeline.outcome import Outcome, RowCounts, Status
from avf_pipeline.sources.files.converted import Converted


def with_input(outcome: Outcome, read: Converted) -> Outcome:
    """With what was received, whether or not it was then scored."""
    scored = outcome.analysis.rows if outcome.analysis else 0
    rejected = {"rejected": read.rejected_uri} if read.rejected_uri else {}
    return outcome.model_copy(
        update={
            "rows": RowCounts(received=read.received, scored=scored, rejected=read.rejected),
            "inputs": read.inputs,
            "rejected": read.rejected_rows,
            "notices": [*read.notices, *outcome.notices],
            "files": outcome.files | rejected,
        }
    )


def with_analysis(outcome: Outcome, analysis: Analysis) -> Outcome:
    files = {name: uri for name, uri in analysis.files.items() if name != "labelled"}
    return outcome.model_copy(
        update={
            "status": status_of(analysis.verdict),
            "headline": analysis.verdict.headline,
            "analysis": replace(analysis, files={}),
            "files": outcome.files | files,
        }
    )


def status_of(verdict: Verdict) -> Status:
    return "review" if verdict.review else "learning" if verdict.learning else "ok"
