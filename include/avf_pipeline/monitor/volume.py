"""Whether a day has an odd number of rows."""

import datetime
import math

import numpy as np

from avf.results import Usual
from avf_pipeline.monitor.past import DEVIATIONS, spread

LEAST_RATIO = 1.3
WEEK = datetime.timedelta(days=7)


def usual_volume(date: datetime.date, past: dict[datetime.date, int]) -> tuple[Usual, Usual]:
    """The usual range of rows for such a day, and the range outside which the volume is odd."""
    same_weekday = [rows for day, rows in past.items() if day.weekday() == date.weekday()]
    peers = sorted(same_weekday if len(same_weekday) >= 3 else past.values())
    # With enough days, one outage or flood among them should not excuse the next.
    low, high = (
        (peers[1], peers[-2]) if len(peers) >= 14 or len(peers) == 4 else (peers[0], peers[-1])
    )

    weekly = [math.log(rows / past[day - WEEK]) for day, rows in past.items() if day - WEEK in past]
    if len(weekly) >= 7:
        noise = float(spread(np.array(weekly))) / math.sqrt(2)
    else:
        noise = float(spread(np.log(list(past.values()))))
    ratio = max(LEAST_RATIO, math.exp(DEVIATIONS * max(noise, 1 / math.sqrt(low))))
    return Usual(peers[0], peers[-1]), Usual(math.floor(low / ratio), math.ceil(high * ratio))
