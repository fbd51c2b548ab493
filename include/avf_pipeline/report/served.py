"""Changes to a finished page, for what is known only after it was written."""

import re
from html import escape

from avf_pipeline.report.links import Link

# Inline, so that a banner also looks right on a page that an earlier release wrote.
_STYLE = (
    "padding: 10px max(12px, 50% - 640px); border-bottom: 2px solid var(--amber-fill); "
    "background: var(--amber-tint); font-weight: 600"
)


def with_answers(page: bytes, url: str) -> bytes:
    """The page with buttons that post answers to `url`, in place of commands to copy."""
    return _with_meta(page, "avf-answers", url)


def with_watch(page: bytes, url: str) -> bytes:
    """The page, which now asks `url` every few seconds for another page to show in its place."""
    return _with_meta(page, "avf-watch", url)


def with_banner(page: bytes, text: str, link: Link | None = None, name: str = "run") -> bytes:
    """The page with a line of warning on top, which replaces any banner of the same name."""
    anchor = f' <a href="{escape(link.href)}">{escape(link.text)}</a>' if link else ""
    banner = f'<aside id="banner-{name}" style="{_STYLE}">{escape(text)}{anchor}</aside>'
    return without_banner(page, name).replace(b"<body>", b"<body>" + banner.encode(), 1)


def without_banner(page: bytes, name: str) -> bytes:
    return re.sub(f'<aside id="banner-{name}".*?</aside>'.encode(), b"", page, count=1, flags=re.S)


def _with_meta(page: bytes, name: str, content: str) -> bytes:
    start = f'<meta name="{name}" content="'
    return page.replace(f'{start}"'.encode(), f'{start}{escape(content)}"'.encode(), 1)
