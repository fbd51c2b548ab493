"""The pages with stable addresses. Each is derived from the manifests, and can be made again."""

import datetime as dt
from collections.abc import Callable
from functools import partial
from html import escape

from pydantic import TypeAdapter

from avf import storage
from avf_pipeline.report import DayEntry, Schedule, links, render_index
from avf_pipeline.report.links import CURRENT_EDITION, Link
from avf_pipeline.report.served import with_banner, without_banner
from avf_pipeline.report.wording import STATUS_LABELS
from avf_pipeline.store import WAITING_FOR_IO, Store

STALE = "This report is stale: what it was made from has changed. Run the day again to update it."
_CALENDAR = TypeAdapter(list[DayEntry])
_SCHEDULE: TypeAdapter[Schedule | None] = TypeAdapter(Schedule | None)
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="color-scheme" content="light dark">
<meta name="viewport" content="width=device-width">{head}
<title>{title}</title><p style="font: 1rem system-ui; margin: 2rem">{body}</p></html>
"""
# A refresh would drop the part of the address that names an alarm, a row or a filter.
_FOLLOW = "<script>location.replace(document.links[0].href+location.search+location.hash)</script>"


def _forward(title: str, address: str) -> bytes:
    title, address = escape(title), escape(address)
    head = f'<noscript><meta http-equiv="refresh" content="0; url={address}"></noscript>'
    body = f'<a href="{address}">{title}</a>{_FOLLOW}'
    return _PAGE.format(head=head, title=title, body=body).encode()


CLEANED_EDITION = _forward("The current report of this day", f"{CURRENT_EDITION}?cleaned")
"""Takes the place of a removed edition's page, so that links to it still lead to its day."""


def point_at_current(store: Store, name: str, day: dt.date) -> None:
    """Forward the day's address to its current edition, and mark the others as superseded."""

    def forwarding(_: bytes | None) -> bytes | None:
        # Read inside the update, so that the last writer has also seen the last commit.
        edition = store.manifest(name, day).published
        if edition is None:
            return None
        return _forward(f"{name} {day}", f"{links.edition(edition.report)}/report.html")

    storage.update(store.page(name, day), forwarding)
    _mark_superseded(store, name, day)
    for neighbour in (day - dt.timedelta(1), day + dt.timedelta(1)):
        _create(store.page(name, neighbour), no_report(name, neighbour))


def no_report(name: str, day: dt.date) -> bytes:
    title = escape(f"{name} has no report for {day}")
    body = f'{title}. <a href="../../index.html#set-{escape(name)}">All reports</a>'
    return _PAGE.format(head="", title=title, body=body).encode()


def day_entries(store: Store, name: str) -> list[DayEntry]:
    """The published days, oldest first, with addresses relative to the morning view."""
    return [
        DayEntry(
            day.date,
            day.status,
            day.headline,
            f"{name}/{day.date}/index.html",
            day.stale,
            links.edition(day.edition.report),
        )
        for day in store.days(name)
    ]


def stored_days(store: Store, name: str) -> list[DayEntry]:
    """The same in one read, as they were when the data set was last published or cleaned."""
    days = _CALENDAR.validate_json(storage.read_bytes(_note(store, name, "calendar")) or b"[]")
    # The first release's entries name no edition.
    return days if days and days[0].edition else day_entries(store, name)


def write_index(store: Store, name: str, schedule: Schedule | None = None) -> None:
    """Bring the morning view, and the data set's stale marks, up to date.

    Each data set's days are kept in one file, so that the view needs no other's manifests.
    """

    def calendar(before: bytes | None) -> bytes:
        days = day_entries(store, name)
        _mark_stale(store, name, _CALENDAR.validate_json(before or b"[]"), days)
        latest = store.at("reports", name, "index.html")
        if days:
            storage.write_bytes(latest, _forward(name, f"{days[-1].date}/index.html"))
        elif before:
            storage.write_bytes(latest, _forward("All reports", "../index.html"))
        return _CALENDAR.dump_json(days)

    def notes(each: str) -> tuple[list[DayEntry], Schedule | None]:
        due = storage.read_bytes(_note(store, each, "schedule"))
        return stored_days(store, each), _SCHEDULE.validate_json(due or b"null")

    def index(_: bytes | None) -> bytes:
        names = store.datasets()
        found = list(zip(names, WAITING_FOR_IO.map(notes, names), strict=True))
        days = {each: entries for each, (entries, _) in found if entries}
        schedules = {each: due for each, (_, due) in found if due}
        return render_index(days, schedules=schedules).encode()

    if schedule:
        storage.write_bytes(_note(store, name, "schedule"), _SCHEDULE.dump_json(schedule))
    storage.update(_note(store, name, "calendar"), calendar)
    storage.update(store.index, index)


def _mark_superseded(store: Store, name: str, day: dt.date) -> None:
    files = storage.list_files(store.at("reports", name, day))
    pages = [file.uri for file in files if file.uri.endswith("/report.html")]
    link, marked_for = Link(CURRENT_EDITION, "Open the current report"), None
    # Another run may commit meanwhile, and its page must not be left marked.
    while pages[1:] and (current := store.manifest(name, day).published) not in (None, marked_for):
        assert current is not None
        text = f"A later run replaced this report. The day is now: {STATUS_LABELS[current.status]}."
        for uri in pages:
            if links.edition(uri) == links.edition(current.report):
                _edit(uri, partial(without_banner, name="superseded"))
            else:
                _edit(uri, partial(_superseded, text=text, link=link))
        marked_for = current


def _superseded(page: bytes, text: str, link: Link) -> bytes:
    return with_banner(without_banner(page, "stale"), text, link, "superseded")


def _mark_stale(store: Store, name: str, before: list[DayEntry], now: list[DayEntry]) -> None:
    marked = {(day.date, day.edition) for day in before if day.stale}
    for day in now:
        uri = store.at("reports", name, day.date, day.edition, "report.html")
        if day.stale and (day.date, day.edition) not in marked:
            _edit(uri, partial(with_banner, text=STALE, name="stale"))
        elif not day.stale and (day.date, day.edition) in marked:
            _edit(uri, partial(without_banner, name="stale"))


def _edit(uri: str, change: Callable[[bytes], bytes]) -> None:
    """Rewrite a page only if it exists and `change` alters it."""
    storage.update(uri, lambda page: new if page and (new := change(page)) != page else None)


def _create(uri: str, content: bytes) -> None:
    storage.update(uri, lambda existing: None if existing else content)


def _note(store: Store, name: str, note: str) -> str:
    return storage.join(store.notes(name), f"{note}.json")
