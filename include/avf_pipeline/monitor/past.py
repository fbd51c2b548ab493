"""The baseline's days, each measured with the model that scores today."""

import datetime
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from avf.checks import pattern_id
from avf.counting.features import DayCounts
from avf.counting.summary import Summary
from avf.model.detector import Model, View
from avf.table.chunks import TableChunk

USUAL_QUANTILE = 0.9
DEVIATIONS = 4


@dataclass(frozen=True)
class Past:
    dates: list[datetime.date]
    """Empty where the baseline is some files, which count as one day."""
    days: list[DayCounts]
    sample: View
    day_of_row: np.ndarray

    @classmethod
    def of(
        cls,
        model: Model,
        merged: Summary,
        days: dict[datetime.date, Summary],
        day_of_row: np.ndarray,
    ) -> "Past":
        view = model.view(TableChunk(merged.sample))
        counts = [DayCounts(model.whole.features, day) for day in days.values() or [merged]]
        return cls(list(days), counts, view, day_of_row)

    @cached_property
    def rows(self) -> np.ndarray:
        return np.array([day.summary.rows for day in self.days])

    @cached_property
    def sampled(self) -> np.ndarray:
        return np.bincount(self.day_of_row, minlength=len(self.days))

    def mean_by_day(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.day_of_row, values, len(self.days)) / np.maximum(self.sampled, 1)

    def pattern_rows(self, model: Model) -> dict[str, np.ndarray]:
        """For each pattern, its rows on each day: exact from counts, or else from the sample."""
        features = model.whole.features
        exact = {}
        for check in model.whole.checks:
            rows = [check.past_rows(day) for day in self.days]
            if None not in rows:
                names = [features[index].name for index in check.indexes]
                exact[pattern_id(check.kind, names)] = np.array(rows, float)
        sampled: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(self.days)))
        for flags in self.sample.findings(in_sample=True):
            rows_by_day = np.bincount(self.day_of_row[flags.positions], minlength=len(self.days))
            estimate = rows_by_day * self.rows / np.maximum(self.sampled, 1)
            sampled[flags.pattern] += estimate
        # Segments have checks of their own, which the whole's counts know nothing of.
        return sampled | (exact | sampled if model.segments else exact)


def spread(values: np.ndarray) -> np.ndarray:
    """A standard deviation down the first axis that a few wild days do not move."""
    return 1.4826 * np.median(np.abs(values - np.median(values, axis=0)), axis=0)


def ceiling(shares: np.ndarray, rows: int, least_step: float) -> np.ndarray:
    """The share of `rows` above which today is unusual, given the past days' down the first axis.

    It allows for the days' own spread and for chance, and asks for a step large enough to matter.
    """
    usual = np.quantile(shares, USUAL_QUANTILE, axis=0)
    chance = np.sqrt((usual * (1 - usual) + 1 / rows) / rows)
    return usual + np.maximum(least_step, DEVIATIONS * np.maximum(spread(shares), chance))
