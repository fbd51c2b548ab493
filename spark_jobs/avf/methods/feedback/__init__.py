"""Moves a method's scores by an analyst's answers: rows confirmed as outliers, or dismissed."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from avf.counting.features import Encoded, Feature
from avf.methods.feedback.axes import ValueAxis, value_axis
from avf.methods.feedback.trees import Trees
from avf.methods.feedback.twins import Twins
from avf.methods.subspace.axes import Axis, axes_of, profile_of, quantized
from avf.results import Cause
from avf.serial import stored
from avf.table.chunks import TableChunk
from avf.table.values import counted

RAISE = 4.0
"""How far a twin of a confirmed row moves, in spreads of the scores."""
DISMISSED_SHARES = (0.5, 0.9)
SUNK_TO = (2.0, 0.5)
"""With those shares of dismissed rows in its leaves, a twin ends this many spreads below the median
score. With less it stays where it is."""
NOTED_MOVE = 0.25
"""In spreads. A reason tells of a move this large."""


@stored("background")
@dataclass(frozen=True)
class Background:
    """Some usual rows of the baseline, for answered rows to be told from."""

    rows: pa.Table
    median: float
    spread: float
    """From the median score down to that of the oddest rows."""


@stored("feedback")
@dataclass(frozen=True)
class Feedback:
    answers: pa.Table
    is_outlier: np.ndarray
    axes: list[Axis | ValueAxis]
    trees: Trees
    twins: Twins
    median: float
    spread: float

    @classmethod
    def fit(
        cls,
        features: list[Feature],
        background: Background,
        answers: pa.Table,
        is_outlier: np.ndarray,
    ) -> "Feedback":
        usual, answered = (Encoded(features, TableChunk(t)) for t in (background.rows, answers))
        axes: list[Axis | ValueAxis] = []
        for index, feature in enumerate(features):
            axes += axes_of(profile_of(usual, index)._replace(new_share=0.0))
            if feature.kind == "text" and feature.missing > 2:
                axes.append(value_axis(answered, index, is_outlier))
        values = [np.array([axis.values(rows) for axis in axes]) for rows in (answered, usual)]
        trees, used = Trees.fit(values[0], is_outlier, values[1])
        twins, chosen = (
            Twins.fit(usual, answers.filter(~is_outlier)),
            [axes[index] for index in used],
        )
        return cls(answers, is_outlier, chosen, trees, twins, background.median, background.spread)

    def adjusted(self, rows: Encoded, scores: np.ndarray) -> np.ndarray:
        confirmed, dismissed = self.trees.shares(self._matrix(rows))
        depth = np.interp(dismissed, DISMISSED_SHARES, SUNK_TO, left=np.inf)
        relief = (self.median - depth * self.spread - scores).clip(0)
        moved = np.flatnonzero(relief)
        relief[moved] *= self.twins.likeness(rows, moved)
        return scores + relief - RAISE * self.spread * confirmed

    def explained(
        self, rows: Encoded, scores: np.ndarray, causes: list[list[Cause]]
    ) -> list[list[Cause]]:
        """The causes, with one more for each row that was moved far. `scores` are unadjusted."""
        moves = (self.adjusted(rows, scores) - scores) / self.spread
        answers = self._matrix(Encoded(rows.features, TableChunk(self.answers)))
        matrix, causes = self._matrix(rows), list(causes)
        for is_outlier, way, noun in [
            (True, "up", "confirmed outlier"),
            (False, "down", "dismissed row"),
        ]:
            moved = np.flatnonzero((-moves if is_outlier else moves) >= NOTED_MOVE)
            alike = answers[:, self.is_outlier == is_outlier]
            counts = self.trees.neighbours(matrix[:, moved], alike)
            for row, count in zip(moved, counts.tolist(), strict=True):
                text = f"moved {way} by feedback: like {count:,} of {counted(alike.shape[1], noun)}"
                cause, others = Cause([], text, count, alike.shape[1]), causes[row][:2]
                causes[row] = [cause, *others] if is_outlier else [*others, cause]
        return causes

    def _matrix(self, rows: Encoded) -> np.ndarray:
        return np.array([axis.values(rows, quantized) for axis in self.axes])
