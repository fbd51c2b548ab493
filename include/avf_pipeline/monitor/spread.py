"""Where an alarm's rows are concentrated: in which values of one column, or in which hours."""

from dataclasses import replace

import numpy as np

from avf.counting.reasons import shortened
from avf_pipeline.monitor.incident import Today
from avf_pipeline.monitor.profile.cells import Cells
from avf_pipeline.monitor.selection import Selection

MOST_VALUES = 8
LEAST_ROWS = 10
LEAST_SCORE = 5
"""How far the chi-square statistic lies above what chance gives, in its deviations."""


def parts_of(selection: Selection, today: Today) -> dict[str, Selection]:
    """Labelled parts of its segment, by the split that sets its rows apart best. None may."""
    inside, hit = (
        test(today.sample, today.clock) for test in (selection.population, selection.mask)
    )
    if not LEAST_ROWS <= hit.sum() < inside.sum():
        return {}
    best: tuple[float, dict[str, Selection]] = (LEAST_SCORE, {})
    for grouping in today.groupings:
        score, held = _unevenness(grouping.codes, inside, hit)
        if score > best[0] and grouping.column != selection.column:
            largest = np.argsort(-held, kind="stable")[: min(MOST_VALUES, np.count_nonzero(held))]
            best = (
                score,
                {
                    "{} = {}".format(*map(shortened, grouping.segments[at][0])): replace(
                        selection, segment=selection.segment + grouping.segments[at]
                    )
                    for at in largest
                },
            )
    for name, column in today.profiles.today.columns.items():
        if column.kind == "time" and name not in (selection.column, *today.sensitive):
            hours = np.nan_to_num(
                Cells(today.sample, name, today.clock).numbers % 24, nan=-1
            ).astype(np.intp)
            score, _ = _unevenness(hours, inside, hit)
            if score > best[0]:
                present = np.unique(hours[inside & (hours >= 0)]).tolist()
                best = (
                    score,
                    {f"{hour:02}:00": replace(selection, hour=(name, hour)) for hour in present},
                )
    return best[1]


def _unevenness(codes: np.ndarray, inside: np.ndarray, hit: np.ndarray) -> tuple[float, np.ndarray]:
    """The score of a split, and the selected rows in each of its groups."""
    sizes = np.bincount(codes[inside] + 1, minlength=codes.max() + 2)[1:]
    held = np.bincount(codes[hit] + 1, minlength=len(sizes) + 1)[1:]
    rate, freedom = hit.sum() / inside.sum(), max(1, int(np.count_nonzero(sizes)) - 1)
    squares = ((held - rate * sizes) ** 2 / (rate * (1 - rate) * sizes.clip(1))).sum()
    return float((squares - freedom) / np.sqrt(2 * freedom)), held
