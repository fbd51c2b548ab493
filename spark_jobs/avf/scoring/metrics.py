"""Accuracy against labels, with outliers as the positive class.

The rows stream past twice. Memory holds one entry per distinct score of an outlier.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import SupportsFloat

import numpy as np

from avf.results import Metrics
from avf.table.bins import add_up

CURVE_POINTS = 100


@dataclass(frozen=True)
class Labelled:
    """Some rows that have a label. A lower score says outlier."""

    scores: np.ndarray
    outlier: np.ndarray
    ranked: np.ndarray


def evaluate(
    batches: Callable[[], Iterable[Labelled]], rows: int, positive_class: str, one_tail: bool = True
) -> Metrics:
    confusion = np.zeros(4, np.int64)
    distinct = [np.empty(0)]
    for batch in batches():
        confusion += np.bincount(2 * batch.outlier + batch.ranked, minlength=4)
        distinct.append(np.unique(batch.scores[batch.outlier]))
    true_negatives, false_positives, false_negatives, true_positives = confusion.tolist()
    outliers, normals = true_positives + false_negatives, true_negatives + false_positives
    k = true_positives + false_positives

    # Slot 2i + 1 holds the rows that score exactly steps[i], and slot 2i those just below it.
    steps = np.unique(np.concatenate(distinct))
    every, positive = np.zeros((2, 2 * len(steps) + 1), np.int64)
    for batch in batches():
        slots = np.searchsorted(steps, batch.scores) + np.searchsorted(steps, batch.scores, "right")
        every += np.bincount(slots, minlength=len(every))
        positive += add_up(slots, batch.outlier, len(every))
    tied, hits, up_to = every[1::2], positive[1::2], np.cumsum(every)[1::2]
    found = np.cumsum(hits)
    precision = found / up_to
    outranked = normals - (up_to - found) + (tied - hits) / 2
    expected_hits = hits @ np.clip((k - (up_to - tied)) / tied, 0, 1)
    points = np.unique(np.linspace(0, len(steps) - 1, min(len(steps), CURVE_POINTS)).astype(int))

    return Metrics(
        positive_class=positive_class,
        k=k,
        true_positives=true_positives,
        false_positives=false_positives,
        false_negatives=false_negatives,
        true_negatives=true_negatives,
        unlabelled=rows - outliers - normals,
        sensitivity=_ratio(true_positives, outliers),
        specificity=_ratio(true_negatives, normals),
        accuracy=_ratio(true_positives + true_negatives, outliers + normals),
        precision_at_k=_ratio(expected_hits if one_tail else true_positives, k),
        roc_auc=_ratio(hits @ outranked, outliers * normals),
        average_precision=_ratio(hits @ precision, outliers),
        precision_recall=[(float(found[i] / outliers), float(precision[i])) for i in points],
    )


def _ratio(part: SupportsFloat, total: int) -> float | None:
    return float(part) / total if total else None
