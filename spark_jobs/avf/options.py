"""What the user asks of the detector."""

from dataclasses import dataclass
from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from avf.errors import SettingError

METHODS = {
    "subspace": "avf.methods.subspace:Subspace",
    "avf": "avf.methods.avf:Avf",
    "log-frequency": "avf.methods.avf:LogFrequency",
}
MAX_TOP = 1_000_000
MAX_BINS = 250
RESERVED_PREFIX = "avf_"
"""Columns that the product adds start with this. They are never scored."""
ROW = "avf_row"
SCORE = "avf_score"
STRAY_PREFIX = "avf_stray:"
"""`avf_stray:amount` holds the text of those cells of `amount` that could not be read."""


@dataclass(frozen=True)
class Options:
    method: str = "subspace"
    top: int = 100
    tail: Literal["low", "high", "both"] = "low"
    aggregate: Literal["sum", "mean"] = "sum"
    """For the `avf` method: the paper's sum of counts, or the mean."""
    bins: int = 10
    id: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    """Columns counted by exact value whatever they look like; `all` stands for every one."""
    numeric: tuple[str, ...] = ()
    """Columns always binned."""
    sensitive: tuple[str, ...] = ()
    """Columns that are not scored, and whose values are masked in every output."""
    label: str | None = None
    outlier: tuple[str, ...] = ()
    """The label's values that mark an outlier; by default 1 or true."""
    segment_by: str | None = None
    timezone: str | None = None
    """The clock that gives a time with an offset its hour; by default its column's own."""
    parse_text: bool = False
    """Take text that spells numbers or ISO dates as such. For rows that no reader has typed."""
    findings: bool = True
    all_scores: bool = False

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise SettingError(f"method must be one of {', '.join(METHODS)}, not {self.method!r}")
        if not 1 <= self.top <= MAX_TOP:
            raise SettingError(f"top must be from 1 to {MAX_TOP:,}, not {self.top:,}")
        if not 2 <= self.bins <= MAX_BINS:
            raise SettingError(f"bins must be from 2 to {MAX_BINS}, not {self.bins:,}")
        if self.outlier and self.label is None:
            raise SettingError("outlier names values of the label column: set label too")
        try:
            if self.timezone is not None:
                ZoneInfo(self.timezone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise SettingError(
                f"timezone: {self.timezone!r} is not a time zone such as Europe/Paris"
            ) from None
