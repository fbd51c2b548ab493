"""A day's alarms, from its rows and the profiles of its window."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from avf.counting import sampling
from avf.options import Options
from avf.results import Alarm, Usual
from avf.table.chunks import Chunk, TableChunk
from avf.table.rows import Rows
from avf_pipeline.monitor.calendar import follows_calendar
from avf_pipeline.monitor.causes import find_incidents
from avf_pipeline.monitor.incident import Incident, Today
from avf_pipeline.monitor.profile import Profile, profile_rows, sample_rate
from avf_pipeline.monitor.profile.cells import Clock
from avf_pipeline.monitor.profiles import Profiles
from avf_pipeline.monitor.selection import Selection, repeated_rows
from avf_pipeline.monitor.series import Window
from avf_pipeline.monitor.signals import find_signals
from avf_pipeline.monitor.snapshot import Snapshot
from avf_pipeline.monitor.spread import parts_of
from avf_pipeline.monitor.wording import Words

STRICTNESS = {"low": 1.6, "normal": 1.0, "high": 0.65}
MOST_ALARMS, MOST_SYMPTOMS = 20, 8
EXAMPLES = 4
MOST_LISTED_WHOLE = 200_000
"""A fault of every row of a larger day has no download: it would be the day over again."""
OF_EVERY_ROW = ("stale", "stale_values", "swap", "level", "unit", "drift", "length", "time_shift")


@dataclass(frozen=True)
class Raised:
    alarm: Alarm
    selection: Selection | None
    """None for an alarm about the whole day, about absent rows, or about a masked column."""
    examples: pa.Table
    usual_examples: pa.Table


@dataclass(frozen=True)
class Monitor:
    rows: Rows
    options: Options
    clock: Clock
    profiles: Profiles
    window: Window

    @classmethod
    def of(
        cls,
        rows: Rows,
        options: Options,
        clock: Clock,
        profiles: Mapping[dt.date, Profile],
        min_days: int = 7,
        sensitivity: str = "normal",
    ) -> "Monitor":
        """The latest of the profiles is that of the rows."""
        dates = sorted(profiles)
        window = Window(dates, STRICTNESS[sensitivity], min_days)
        return cls(rows, options, clock, Profiles([profiles[date] for date in dates]), window)

    @classmethod
    def against(cls, rows: Rows, baseline: Rows, options: Options) -> "Monitor":
        """Baseline files count as one earlier day, whose date and size say nothing."""
        clock, first = Clock(zone=options.timezone), dt.date.min
        profiles = [profile_rows(each, options, clock) for each in (baseline, rows)]
        return cls(
            rows, options, clock, Profiles(profiles), Window([first, first + dt.timedelta(1)])
        )

    @cached_property
    def snapshot(self) -> Snapshot | None:
        if self.clock.date is None:
            return None
        return Snapshot.find(self.profiles.days, self.window, self.options.sensitive)

    @cached_property
    def calendar_columns(self) -> list[str]:
        """Those that only say which day it is. Dates and times are apart, and are watched."""
        found, sampled = [], self.profiles.sizes[:, 0].tolist()
        for name, column in self.profiles.today.columns.items():
            values = [day.values if day else {} for day in self.profiles.column(name)]
            if column.kind != "time" and follows_calendar(name, self.window.dates, values, sampled):
                found.append(name)
        return found

    def alarms(self) -> list[Raised]:
        """New ones first. The rows are read again only on a day with signals."""
        if len(self.window.dates) < 2:
            return []
        signals = find_signals(
            self.profiles,
            self.window,
            self.options,
            self.snapshot,
            bool(self.clock.date),
            self.calendar_columns,
        )
        if not any(signal.alarms for signal in signals):
            return []
        draw = partial(_draw, sample_rate(self.rows))
        sample = TableChunk(self.rows.fold(draw, pa.concat_tables, "Finding causes"))
        today = Today(self.profiles, sample, self.clock, self.options)
        incidents = [one for one in find_incidents(signals, today) if one.signal.alarms]
        incidents = sorted(incidents, key=lambda one: not one.signal.is_new)[:MOST_ALARMS]
        return [self._raised(incident, today) for incident in incidents]

    def usual_rows(self, alarms: list[Alarm]) -> Usual:
        """The range that a volume alarm gives, or else that of the same weekday, or of all days."""
        rows = np.array([day.rows for day in self.profiles.days])
        peers = rows[self.window.peers()[-1]]
        usual = peers if len(peers) >= 3 else rows[:-1]
        low, high = next(
            (a.usual for a in alarms if a.kind == "volume" and a.usual), (usual.min(), usual.max())
        )
        return Usual(round(low), round(high))

    def _raised(self, incident: Incident, today: Today) -> Raised:
        sample, selection = today.sample, self._selection(incident)
        if selection is None:
            # Any rows show a fault of a whole column.
            shown = EXAMPLES * (incident.signal.measure in OF_EVERY_ROW)
            first = sample.take(np.arange(min(shown, sample.count)))
            return Raised(self._alarm(Words(incident, today)), None, first, first.slice(0, 0))
        parts = parts_of(selection, today)
        count = partial(_count, [selection, *parts.values()], self.clock)
        counts, examples = self.rows.fold(count, _merge, "Counting an alarm's rows")
        (rows, of), *by_part = counts.tolist()
        alarm = self._alarm(Words(incident, today, rows, of))
        alarm.spread = {
            label: (held, size) for label, (held, size) in zip(parts, by_part, strict=True)
        }
        others = np.flatnonzero(~selection.mask(sample, self.clock))[:EXAMPLES]
        return Raised(alarm, selection, examples, sample.take(others))

    def _selection(self, incident: Incident) -> Selection | None:
        signal = incident.signal
        if signal.column in self.options.sensitive:
            return None
        if signal.measure in ("duplicates", "repeated_ids"):
            return repeated_rows(self.rows, incident.columns or list(self.profiles.today.columns))
        is_of_all = signal.measure in OF_EVERY_ROW and self.rows.count <= MOST_LISTED_WHOLE
        return incident.selection or (Selection() if is_of_all else None)

    def _alarm(self, words: Words) -> Alarm:
        signal, dates = words.incident.signal, self.window.dates
        since = str(dates[signal.start]) if self.clock.date else None
        # The size of a masked column is shown only against its usual one.
        scale = (
            signal.expected
            if signal.column in self.options.sensitive and signal.unit == "number"
            else 1
        )
        values = zip(dates, (signal.values / scale).tolist(), strict=True)
        return Alarm(
            id=words.id,
            kind=words.kind,
            text=words.sentence() + ("" if signal.is_new else f"; since {since}"),
            columns=words.incident.columns,
            segment=dict(words.segment),
            rows=words.rows,
            of=words.of,
            since=since,
            measure=words.measure,
            unit=signal.unit,
            values={str(d): float(f"{v:.6g}") for d, v in values if since and np.isfinite(v)},
            usual=(
                float(f"{signal.usual[0] / scale:.6g}"),
                float(f"{signal.usual[1] / scale:.6g}"),
            ),
            symptoms=[
                Words(one, words.today).sentence()
                for one in words.incident.symptoms[:MOST_SYMPTOMS]
            ],
        )


def _draw(rate: float, chunk: Chunk) -> pa.Table:
    return sampling.draw(chunk, chunk.schema.names, rate)


def _count(selections: list[Selection], clock: Clock, chunk: Chunk) -> tuple[np.ndarray, pa.Table]:
    """Each selection's rows and its segment's, and the first rows of the first."""
    counts = [(s.mask(chunk, clock).sum(), s.population(chunk, clock).sum()) for s in selections]
    return np.array(counts), chunk.take(selections[0].positions(chunk, clock)[:EXAMPLES])


def _merge(parts: list[tuple[np.ndarray, pa.Table]]) -> tuple[np.ndarray, pa.Table]:
    counts, tables = zip(*parts, strict=True)
    return np.sum(counts, axis=0), pa.concat_tables(tables).slice(0, EXAMPLES)
