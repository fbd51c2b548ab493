"""The report of one day or scan."""

from html import escape

from avf_pipeline.outcome import Outcome
from avf_pipeline.report.terminal import render_text


def render_report(outcome: Outcome) -> str:
    return f'<!doctype html><meta charset="utf-8"><pre>{escape(render_text(outcome, 1000))}</pre>'
