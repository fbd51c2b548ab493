"""The calendar of every data set's days."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape


@dataclass(frozen=True)
class DayEntry:
    date: datetime.date | str
    status: str
    headline: str
    href: str
    stale: bool = False


def render_index(datasets: Mapping[str, Sequence[DayEntry]]) -> str:
    links = (
        f'<p><a href="{escape(day.href)}">{escape(name)} {day.date}: {day.status}</a>'
        for name, days in datasets.items()
        for day in days
    )
    return '<!doctype html><meta charset="utf-8">' + "".join(links)
