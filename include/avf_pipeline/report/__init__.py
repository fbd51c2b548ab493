"""An outcome as a page or as text, and the calendar of all outcomes."""

from avf_pipeline.report.index import DayEntry, render_index
from avf_pipeline.report.page import render_report

__all__ = ["DayEntry", "render_index", "render_report"]
