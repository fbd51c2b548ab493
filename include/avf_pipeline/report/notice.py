"""A short page for where there is no report to show."""

from avf_pipeline.report import templating
from avf_pipeline.report.links import Link


def render_notice(heading: str, text: str, link: Link) -> str:
    return templating.render("notice.html", ("base",), (), heading=heading, text=text, link=link)
