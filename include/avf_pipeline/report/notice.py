"""A short page for where there is no one report to show."""

from collections.abc import Sequence

from avf_pipeline.outcome import Status
from avf_pipeline.report import templating
from avf_pipeline.report.index import DayEntry
from avf_pipeline.report.links import Link


def render_notice(
    heading: str, text: str, link: Link, status: Status | None = None, days: Sequence[DayEntry] = ()
) -> str:
    return templating.render(
        "notice.html",
        ("base", "index"),
        ("theme", "watch"),
        heading=heading,
        text=text,
        link=link,
        status=status,
        days=days,
    )
