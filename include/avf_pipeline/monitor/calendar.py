"""What follows the calendar: the weekdays that have no data, and columns that name the day."""

import datetime as dt
import re
import statistics
from collections.abc import Collection, Sequence

from avf_pipeline.settings.dataset import WEEKDAYS

LEAST_WEEKS = 2
LEAST_ROWS = 5
"""On a smaller day every column has only a value or two."""
_CALENDAR_WORD = re.compile("year|quarter|season|month|week|day|date|period|batch", re.IGNORECASE)


def is_closed(
    day: dt.date,
    with_data: Collection[dt.date],
    without_data: Collection[dt.date],
    closed: Collection[str] = (),
) -> bool:
    """Whether no data is expected on `day`, by the `closed` setting or by the days before it."""
    if WEEKDAYS[day.weekday()] in closed:
        return True

    def within_a_working_week(empty: dt.date) -> bool:
        # A feed that has not begun, or has stopped, is empty on every weekday.
        gaps = [(other - empty).days for other in with_data]
        return any(-7 < gap < 0 for gap in gaps) and any(0 < gap < 7 for gap in gaps)

    empty = [d for d in without_data if d.weekday() == day.weekday() and within_a_working_week(d)]
    opened = [d for d in with_data if d.weekday() == day.weekday()]
    return len(empty) >= LEAST_WEEKS + len(opened)


def follows_calendar(
    name: str, dates: list[dt.date], values: list[dict[str, int]], rows: Sequence[float]
) -> bool:
    """Whether a column says which day, week or batch it is. `values` has each day's counts.

    Such a column has one value all day, or two where the days are another time zone's.
    """
    commonest = [next(iter(day), None) for day in values]
    held = [sum(list(day.values())[:2]) / n for day, n in zip(values, rows, strict=True)]
    if statistics.median(held[:-1]) < 0.999 or statistics.median(rows) < LEAST_ROWS:
        return False
    if len(set(commonest[:-1])) > 4:
        return True
    if statistics.median(len(day) for day in values[:-1]) > 1:
        return False
    # A month does not change within a short window, and so shows itself only as it turns.
    turned = dates[-1].month != dates[-2].month and len(values[-1]) == 1
    return turned or bool(_CALENDAR_WORD.search(name)) or len(set(commonest[:-1])) > 1
