"""An outcome as a page or as text, and the morning view of all data sets."""

from avf_pipeline.report.index import DayEntry, Schedule, render_index
from avf_pipeline.report.page import render_report

__all__ = ["DayEntry", "Schedule", "render_index", "render_report"]
