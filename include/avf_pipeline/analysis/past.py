"""The baseline's days, each measured from its sample with the model that scores today."""

import datetime as dt
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from avf.checks import pattern_id
from avf.counting.summary import Summary
from avf.model.detector import Model, View
from avf.results import DayStats
from avf.table.chunks import TableChunk


@dataclass(frozen=True)
class Past:
    model: Model
    merged: Summary
    days: dict[dt.date, Summary]
    day_of_row: np.ndarray
    """For each row of the merged sample."""

    @property
    def dates(self) -> list[dt.date]:
        return list(self.days)

    @cached_property
    def pattern_rows(self) -> dict[str, np.ndarray]:
        """For each pattern, its rows on each day."""
        found: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(self.days)))
        for flags in self._sample.findings(in_sample=True):
            hits = np.bincount(self.day_of_row[flags.positions], minlength=len(self.days))
            found[flags.pattern] += hits * self._rows / self._sampled
        # The sample holds values, and not the words that stood in place of one.
        for name in self.merged.columns:
            strays = [
                day.columns[name].strays if name in day.columns else 0 for day in self.days.values()
            ]
            found[pattern_id("stray", [name])] = np.array(strays, float)
        return found

    def usual_shares(self) -> dict[str, float]:
        return {
            name: float(rows.sum() / self._rows.sum()) for name, rows in self.pattern_rows.items()
        }

    def trend(self) -> list[DayStats]:
        scores = self._sample.scores()
        flagged = np.minimum(sum(self.pattern_rows.values(), np.zeros(len(self.days))), self._rows)
        low, means = self._mean_by_day(scores < self.model.lower), self._mean_by_day(scores)
        return [
            DayStats(str(date), int(rows), round(flags), round(share * rows), round(mean, 6))
            for date, rows, flags, share, mean in zip(
                self.days, self._rows, flagged, low, means, strict=True
            )
        ]

    @cached_property
    def _sample(self) -> View:
        return self.model.view(TableChunk(self.merged.sample))

    @cached_property
    def _rows(self) -> np.ndarray:
        return np.array([day.rows for day in self.days.values()])

    @cached_property
    def _sampled(self) -> np.ndarray:
        return np.bincount(self.day_of_row, minlength=len(self.days)).clip(1)

    def _mean_by_day(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.day_of_row, values, len(self.days)) / self._sampled
