"""An alarm's title, figures and chart."""

import re
from collections.abc import Callable
from functools import partial

from avf.results import Alarm
from avf.table.values import counted, share_text
from avf_pipeline.report import charts
from avf_pipeline.report.wording import abridged, figure

MAX_CHARTED_DAYS = 92
MAX_PLACES = 8
KINDS = {
    "stale": "Repeated delivery",
    "duplicates": "Duplicate rows",
    "rejected": "Rejected rows",
    "volume": "Number of rows",
    "outside_day": "Times outside the day",
    "time_shift": "Shifted times",
    "columns": "Changed columns",
    "swap": "Swapped columns",
    "missing": "Missing values",
    "placeholder": "Placeholder values",
    "zero": "Zeros",
    "sign": "Changed sign",
    "format": "Changed format",
    "precision": "Changed precision",
    "unit": "Changed unit",
    "level": "Changed level",
    "stuck": "Stuck value",
    "extreme": "Extreme values",
    "mix": "Changed mix",
    "vanished": "Vanished segment",
    "entity": "Unusual change",
    "check": "Failed check",
    "finding": "Unusual rows",
}
"""The kinds whose own name does not serve as a title."""
_UNITS: dict[str, Callable[[float], str]] = {
    "share": share_text,
    "rows": "{:,.0f}".format,
    "number": partial(figure, digits=3),
}


def title(alarm: Alarm) -> str:
    return KINDS.get(alarm.kind) or alarm.kind.replace("_", " ").capitalize()


def subject(alarm: Alarm) -> str:
    """As in "air_time and 2 more columns, where carrier = WN"."""
    columns = ", ".join(map(abridged, alarm.columns[:3]))
    if alarm.columns[3:]:
        columns += f" and {len(alarm.columns) - 3} more"
    segment = " and ".join(f"{abridged(k)} = {abridged(v)}" for k, v in alarm.segment.items())
    return ", ".join(filter(None, [columns, segment and f"where {segment}"]))


def size(alarm: Alarm) -> str:
    """As in "472 of 930 rows". Empty where the alarm holds no rows."""
    if not alarm.rows:
        return ""
    return f"{alarm.rows:,} of {counted(alarm.of)}" if alarm.of else counted(alarm.rows)


def hours_chart(alarm: Alarm) -> charts.Chart | None:
    """None unless it is spread over more hours than a short table would hold."""
    if len(alarm.spread) > MAX_PLACES and all(re.fullmatch(r"\d\d:00", at) for at in alarm.spread):
        return charts.by_hour({int(at[:2]): rows for at, rows in alarm.spread.items()})
    return None


def spread(alarm: Alarm) -> list[tuple[str, tuple[int, int]]]:
    """Hours and other numbered places in their own order, and the rest as the alarm has them."""
    places = list(alarm.spread.items())[:MAX_PLACES]
    if len({re.sub(r"\d+", "0", place) for place, _ in places}) == 1:
        places.sort(key=lambda entry: (len(entry[0]), entry[0]))
    return places


def latest(alarm: Alarm) -> str:
    return _UNITS[alarm.unit](alarm.values[max(alarm.values)])


def usual_range(alarm: Alarm) -> str:
    return " to ".join(dict.fromkeys(map(_UNITS[alarm.unit], alarm.usual or ())))


def chart(alarm: Alarm) -> charts.Chart:
    values = dict(sorted(alarm.values.items())[-MAX_CHARTED_DAYS:])
    label, since = f"{alarm.measure}, by day", alarm.since or max(values)
    return charts.by_day(values, label, _UNITS[alarm.unit], alarm.usual, since, from_zero=False)
