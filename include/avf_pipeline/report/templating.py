"""Jinja set up for pages that are one file and load nothing."""

import base64
import hashlib
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from avf.table.values import counted, share_text
from avf_pipeline.report import wording

FOLDER = Path(__file__).parent
# Every stored page holds the styles and scripts, so indentation and comment lines are left out.
_UNNEEDED = re.compile(r"^\s*(?://.*\n|/\*.*\*/\n)|^\s+", re.M)


def render(template: str, styles: tuple[str, ...], scripts: tuple[str, ...], **values: Any) -> str:
    script = _static(scripts, "js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; "
        "img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'"
    )
    page = _environment().get_template(template)
    return page.render(values, style=_static(styles, "css"), script=script, policy=Markup(policy))


@cache
def _static(names: tuple[str, ...], suffix: str) -> Markup:
    paths = (FOLDER / "static" / f"{name}.{suffix}" for name in names)
    source = "\n".join(path.read_text("utf-8") for path in paths)
    return Markup(_UNNEEDED.sub("", source))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    # Compiling the templates takes ten times as long as rendering them.
    with suppress(OSError, RuntimeError):
        environment.bytecode_cache = jinja2.FileSystemBytecodeCache()
    environment.filters.update(
        thousands="{:,}".format,
        plain=wording.plain,
        abridged=wording.abridged,
        split_aside=wording.split_aside,
        counted=counted,
        figure=wording.figure,
        percent=share_text,
        long_date=wording.long_date,
        full_date=wording.full_date,
        short_date=wording.short_date,
        status_label=wording.STATUS_LABELS.__getitem__,
    )
    return environment
