"""Changes to a finished page, for what is known only after it was written."""

import re
from html import escape

from avf_pipeline.report.links import Link

ANSWERS_SLOT = b'<meta name="avf-answers" content="">'
# Inline, so that a banner also looks right on a page that an earlier release wrote.
_STYLE = (
    "padding: 10px max(12px, 50% - 640px); border-bottom: 2px solid var(--amber-fill); "
    "background: var(--amber-tint); font-weight: 600"
)


def with_answers(page: bytes, url: str) -> bytes:
    """The page with buttons that post answers to `url`, in place of commands to copy."""
    filled = f'<meta name="avf-answers" content="{escape(url)}">'.encode()
    return page.replace(ANSWERS_SLOT, filled, 1)


def with_banner(page: bytes, text: str, link: Link | None = None, name: str = "run") -> bytes:
    """The page with a line of warning on top, which replaces any banner of the same name."""
    anchor = f' <a href="{escape(link.href)}">{escape(link.text)}</a>' if link else ""
    banner = f'<aside id="banner-{name}" style="{_STYLE}">{escape(text)}{anchor}</aside>'
    return without_banner(page, name).replace(b"<body>", b"<body>" + banner.encode(), 1)


def without_banner(page: bytes, name: str) -> bytes:
    return re.sub(f'<aside id="banner-{name}".*?</aside>'.encode(), b"", page, count=1, flags=re.S)
