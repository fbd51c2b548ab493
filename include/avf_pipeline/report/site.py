"""The pages with stable addresses. Each is derived from the manifests, and can be made again."""

import datetime as dt
from html import escape

from pydantic import TypeAdapter

from avf import storage
from avf_pipeline.report import DayEntry, render_index
from avf_pipeline.store import WAITING_FOR_IO, Store

_CALENDAR = TypeAdapter(list[DayEntry])
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="color-scheme" content="light dark">
<meta name="viewport" content="width=device-width">{head}
<title>{title}</title><p style="font: 1rem system-ui; margin: 2rem">{body}</p></html>
"""


def point_at_current(store: Store, name: str, day: dt.date) -> None:
    def forwarding(_: bytes | None) -> bytes | None:
        # Read inside the update, so that the last writer has also seen the last commit.
        edition = store.manifest(name, day).published
        return _forward(f"{name} {day}", _below(edition.report, 2)) if edition else None

    storage.update(store.page(name, day), forwarding)
    for neighbour in (day - dt.timedelta(1), day + dt.timedelta(1)):
        _create(store.page(name, neighbour), no_report(name, neighbour))


def no_report(name: str, day: dt.date) -> bytes:
    title = escape(f"{name} has no report for {day}")
    body = f'{title}. <a href="../../index.html">All reports</a>'
    return _PAGE.format(head="", title=title, body=body).encode()


def write_index(store: Store, name: str) -> None:
    """Each data set keeps its own calendar, so that the index costs one read for each."""

    def calendar(_: bytes | None) -> bytes:
        if days := _entries(store, name):
            latest = _forward(name, f"{days[-1].date}/index.html")
            storage.write_bytes(store.at("reports", name, "index.html"), latest)
        return _CALENDAR.dump_json(days)

    def index(_: bytes | None) -> bytes:
        names = store.datasets()
        stored = WAITING_FOR_IO.map(storage.read_bytes, [_calendar(store, each) for each in names])
        found = zip(names, (_CALENDAR.validate_json(each or b"[]") for each in stored), strict=True)
        return render_index({each: days for each, days in found if days}).encode()

    storage.update(_calendar(store, name), calendar)
    storage.update(store.index, index)


def _calendar(store: Store, name: str) -> str:
    return storage.join(store.notes(name), "calendar.json")


def _create(uri: str, content: bytes) -> None:
    storage.update(uri, lambda existing: None if existing else content)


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
