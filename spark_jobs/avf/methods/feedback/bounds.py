"""The limits of what dismissals cover: that 5,000 was fine says nothing of 5,000,000."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avf.counting.features import Encoded
from avf.serial import stored
from avf.table.values import as_numbers

MARGIN = 2
"""A number may lie this many times as far from the median as any usual or dismissed one."""
RARE_SHARE = 0.01
ROUTINELY_RARE = 0.1
"""Where more of the usual rows have a rare value, one more is no news."""


@stored("bounds")
@dataclass(frozen=True)
class Bounds:
    """Each by a feature's index."""

    ranges: dict[int, tuple[float, float]]
    values: dict[int, pa.Array]
    """Those that are common or were dismissed."""

    @classmethod
    def fit(cls, usual: Encoded, dismissed: Encoded) -> "Bounds":
        ranges, values = {}, {}
        for index, feature in enumerate(usual.features):
            if feature.kind == "number":
                numbers = np.append(usual.numbers(index), dismissed.numbers(index))
                if len(numbers := numbers[np.isfinite(numbers)]):
                    median = float(np.median(numbers))
                    low, high = (float(end) - median for end in (numbers.min(), numbers.max()))
                    ranges[index] = median + MARGIN * low, median + MARGIN * high
            elif feature.kind == "text" and feature.values is not None:
                is_rare = feature.counts < RARE_SHARE * feature.rows
                if is_rare[usual.codes(index)].mean() <= ROUTINELY_RARE:
                    known = [
                        feature.values.filter(~is_rare[: feature.missing]),
                        pa.nulls(int(not is_rare[feature.missing]), pa.string()),
                        dismissed.chunk.levels(feature.name).text,
                    ]
                    values[index] = pa.concat_arrays(known).unique()
        return cls(ranges, values)

    def hold(self, rows: Encoded, positions: np.ndarray) -> np.ndarray:
        """For each of those rows, whether it is within them."""
        within = np.ones(len(positions), bool)
        for index, (low, high) in self.ranges.items():
            numbers = as_numbers(rows.chunk.values_at(rows.features[index].name, positions))
            within &= ~((numbers < low) | (numbers > high))
        for index, known in self.values.items():
            levels = rows.chunk.levels(rows.features[index].name)
            is_known = pc.is_in(levels.text, known).to_numpy(zero_copy_only=False)
            within &= is_known[levels.codes[positions]]
        return within
