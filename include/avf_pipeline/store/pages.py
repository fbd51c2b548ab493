"""The pages with stable addresses. Each is derived from the manifests, and can be made again."""

import datetime as dt
from html import escape

from avf import storage
from avf_pipeline.report import DayEntry, render_index
from avf_pipeline.store import Store

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="color-scheme" content="light dark">
<meta name="viewport" content="width=device-width">{head}
<title>{title}</title><p style="font: 1rem system-ui; margin: 2rem">{body}</p></html>
"""


def point_at_current(store: Store, name: str, day: dt.date) -> None:
    def forwarding(_: bytes | None) -> bytes | None:
        # Read inside the update, so that the last writer has also seen the last commit.
        edition = store.manifest(name, day).published
        return edition and _forward(f"{name} {day}", _below(edition.report, 2))

    storage.update(store.page(name, day), forwarding)
    for neighbour in (day - dt.timedelta(1), day + dt.timedelta(1)):
        blank = no_report(name, neighbour)
        storage.update(store.page(name, neighbour), lambda page: None if page else blank)  # noqa: B023


def no_report(name: str, day: dt.date) -> bytes:
    title = escape(f"{name} has no report for {day}")
    body = f'{title}. <a href="../../index.html">All reports</a>'
    return _PAGE.format(head="", title=title, body=body).encode()


def write_index(store: Store) -> None:
    def index(_: bytes | None) -> bytes:
        entries = {name: days for name in store.datasets() if (days := _entries(store, name))}
        for name, days in entries.items():
            latest = _forward(name, f"{days[-1].date}/index.html")
            storage.write_bytes(store.at("reports", name, "index.html"), latest)
        return render_index(entries).encode()

    storage.update(store.index, index)


def _entries(store: Store, name: str) -> list[DayEntry]:
    return [
        DayEntry(day.date, day.status, day.headline, _below(day.edition.report, 4), day.stale)
        for day in store.days(name)
    ]


def _below(uri: str, depth: int) -> str:
    return "/".join(uri.split("/")[-depth:])


def _forward(title: str, address: str) -> bytes:
    title, address = escape(title), escape(address)
    head = f'<meta http-equiv="refresh" content="0; url={address}">'
    return _PAGE.format(head=head, title=title, body=f'<a href="{address}">{title}</a>').encode()
