"""What all of the plugin's pages share."""

import json
from html import escape
from urllib.parse import quote

from fastapi.responses import HTMLResponse, RedirectResponse, Response

from avf_pipeline.airflow.links import CALENDAR, PREFIX, ui_path
from avf_pipeline.report.links import Link
from avf_pipeline.report.notice import render_notice

PRIVATE = {
    "Cache-Control": "private, no-cache",
    "X-Content-Type-Options": "nosniff",
    # No other site may lay its own page over the buttons.
    "Content-Security-Policy": "frame-ancestors 'self'",
}


def all_reports() -> Link:
    return Link(ui_path(CALENDAR), "All reports")


def notice(code: int, heading: str, text: str) -> Response:
    return HTMLResponse(render_notice(heading, text, all_reports()), code, PRIVATE)


def redirect_to_reports(path: str, query: str = "") -> Response:
    address = ui_path(f"{PREFIX}/reports/{quote(path)}")
    return RedirectResponse(f"{address}?{query}" if query else address, headers=PRIVATE)


def through_login(address: str) -> Response:
    """Leads back to `address` afterwards. Only a script sees the part that names a row."""
    login = ui_path(f"/api/v2/auth/login?next={quote(address, safe='')}")
    script = f"location.replace({json.dumps(login)} + encodeURIComponent(location.hash))"
    page = f'<!doctype html><a href="{escape(login)}">Log in</a><script>{script}</script>'
    return HTMLResponse(page, 401, PRIVATE)
