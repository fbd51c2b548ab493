"""The days of the week on which a data set has no data."""

import datetime as dt
from collections.abc import Collection

from avf_pipeline.settings.dataset import WEEKDAYS

LEAST_WEEKS = 2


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
