"""The product's monitor and a plain one, each judging a day against the 28 before it."""

import datetime as dt
from collections.abc import Mapping

import pandas as pd
import pyarrow as pa

from avf.options import Options
from avf.results import Alarm
from avf.table.engine import Threads
from avf.table.rows import Rows
from avf_pipeline.monitor.alarms import Monitor
from avf_pipeline.monitor.profile import Profile, profile_rows
from avf_pipeline.monitor.profile.cells import Clock

WINDOW = 28


def before(days: Mapping[dt.date, object], date: dt.date) -> dict:
    return {day: each for day, each in days.items() if 0 < (date - day).days <= WINDOW}


class Product:
    def __init__(self, days: Mapping[dt.date, pd.DataFrame], sensitivity: str = "normal") -> None:
        self.profiles = {date: _profile(_rows(day), date) for date, day in days.items()}
        self.sensitivity = sensitivity

    def alarms(self, date: dt.date, day: pd.DataFrame, untouched: bool = False) -> list[Alarm]:
        rows = _rows(day)
        own = self.profiles[date] if untouched else _profile(rows, date)
        profiles = before(self.profiles, date) | {date: own}
        monitor = Monitor.of(rows, Options(), Clock(date), profiles, sensitivity=self.sensitivity)
        return [raised.alarm for raised in monitor.alarms()]


class ThreeSigma:
    """Alarms where the row count or a column's statistic is three deviations from its mean, over
    the window and the day. It names a column, and never a segment or a cause."""

    def __init__(self, days: Mapping[dt.date, pd.DataFrame]) -> None:
        self.statistics = {date: _statistics(day) for date, day in days.items()}

    def alarms(self, date: dt.date, day: pd.DataFrame) -> set[str]:
        table = pd.DataFrame([*before(self.statistics, date).values(), _statistics(day)])
        scores = ((table.iloc[-1] - table.mean()) / table.std()).abs()
        return set(scores.index[scores > 3])


def _rows(day: pd.DataFrame) -> Rows:
    return Rows.from_table(pa.Table.from_pandas(day, preserve_index=False), Threads(1))


def _profile(rows: Rows, date: dt.date) -> Profile:
    return profile_rows(rows, Options(), Clock(date))


def _statistics(day: pd.DataFrame) -> dict[str, float]:
    found = {"rows": len(day)}
    for name, column in day.items():
        found[f"{name} missing"] = column.isna().mean()
        if pd.api.types.is_string_dtype(column):
            column = column.str.len()
        if pd.api.types.is_numeric_dtype(column):
            column = column.astype(float)
            found[f"{name} zero"] = (column == 0).mean()
            found |= {f"{name} {of}": column.agg(of) for of in ("min", "max", "mean", "std")}
    return found
