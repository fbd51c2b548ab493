"""Times of day and durations, which are both written like 8:30:00."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avf_pipeline.sources.files.cells.dates import DAY
from avf_pipeline.sources.files.cells.decide import Reading
from avf_pipeline.sources.files.cells.evidence import Seen
from avf_pipeline.sources.files.cells.text import groups, matching

CLOCK = (
    r"(?i)^(?P<minus>-)?(?:(?P<days>\d{1,5})(?: days?,? \+?|\.))?(?P<hours>\d{1,6}):"
    r"(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:[.,]\d{1,9})?))? ?(?:(?P<half>[AP])\.?M\.?|Z)?$"
)
ISO_DURATION = (
    r"^(?P<minus>-)?P(?:(?P<days>\d{1,5})D)?T(?:(?P<hours>\d{1,6})H)?(?:(?P<minutes>\d{1,7})M)?"
    r"(?:(?P<seconds>\d{1,9}(?:[.,]\d{1,9})?)S)?(?P<half>)$"
)
SECONDS_IN = {"days": DAY, "hours": 3600, "minutes": 60, "seconds": 1}


class Clocks:
    """The clock readings among some texts. `rows` says which they are; all else runs along it."""

    def __init__(self, text: pa.Array) -> None:
        seconds, is_duration = np.full(len(text), np.nan), np.zeros(len(text), bool)
        is_early = is_duration.copy()
        for pattern in (CLOCK, ISO_DURATION):
            if len(rows := np.flatnonzero(matching(text, pattern))):
                cells = text.take(rows)
                part = groups(cells, pattern)
                seconds[rows] = _seconds(part, matching(cells, "day"))
                is_duration[rows] = matching(cells, r"^[-P]|day|^\d+\.\d|^\d{3}")
                is_early[rows] = matching(cells, "^00?:")
        self.rows = np.flatnonzero(~np.isnan(seconds))
        self._seconds, is_duration = seconds[self.rows], is_duration[self.rows]
        self.traits = {
            Seen.DURATION: is_duration,
            Seen.PAST_MIDNIGHT: self._seconds > DAY,
            Seen.FIRST_HOUR: is_early[self.rows],
        }

    def values(self, reading: Reading) -> pa.Array:
        """Seconds, or times of day. A reading that is no time of day is then missing."""
        if reading.kind == "duration":
            return pa.array(self._seconds)
        is_no_time = self.traits[Seen.DURATION] | self.traits[Seen.PAST_MIDNIGHT]
        ticks = np.rint(self._seconds * 1e6).astype(np.int64) % (DAY * 10**6)
        return pa.array(ticks, mask=is_no_time).view(reading.type)


def _seconds(part: dict[str, pa.Array], has_signed_days: np.ndarray) -> np.ndarray:
    """NaN for 13:00 PM. Python and pandas write minus an hour as `-1 day, 23:00:00`."""
    size = {
        unit: pc.utf8_lpad(pc.replace_substring(part[unit], ",", "."), 1, "0")
        .cast(pa.float64())
        .to_numpy()
        for unit in SECONDS_IN
    }
    hours, has_half = size["hours"], matching(part["half"], ".")
    on_dial = np.where(hours <= 12, hours % 12 + 12 * matching(part["half"], "[pP]"), np.nan)
    size["hours"] = np.where(has_half, on_dial, hours)
    total = np.sum([size[unit] * seconds for unit, seconds in SECONDS_IN.items()], axis=0)
    negated = np.where(has_signed_days, total - 2 * DAY * size["days"], -total)
    return np.where(matching(part["minus"], "-"), negated, total)
