"""A snapshot's rows are ranked by how far each entity moved, and not by how large it is."""

from dataclasses import dataclass, field, fields, replace

import numpy as np

from avf.model.detector import Model, View
from avf.options import Options
from avf.results import Cause
from avf.table.chunks import Chunk
from avf_pipeline.monitor.snapshot import Snapshot
from avf_pipeline.monitor.wording import change_text

ODD_SCORE = 6
"""A change of so many deviations takes a row below the model's threshold."""
NAMED_SCORE = 1
EXPLAINED_ROWS = 2000
BY_CHANGE = "judged by its change since the day before"


@dataclass(frozen=True)
class RankedByChange(Model):
    """Takes from each row's score for its entity's largest change."""

    row_numbers: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    """Ascending."""
    penalties: np.ndarray = field(default_factory=lambda: np.empty(0))
    changes: dict[int, Cause] = field(default_factory=dict)

    def view(self, chunk: Chunk) -> View:
        return _View(self, chunk)


class _View(View):
    def __init__(self, model: RankedByChange, chunk: Chunk) -> None:
        super().__init__(model, chunk)
        self._by_change, self._numbers = model, chunk.row_numbers()

    def scores(self) -> np.ndarray:
        known = self._by_change.row_numbers
        at = np.searchsorted(known, self._numbers).clip(max=len(known) - 1)
        return super().scores() - self._by_change.penalties[at] * (known[at] == self._numbers)

    def causes(self, tail: str = "low") -> list[list[Cause]]:
        changes = (self._by_change.changes.get(row) for row in self._numbers.tolist())
        pairs = zip(changes, super().causes(tail), strict=True)
        return [[change] if change and tail == "low" else causes for change, causes in pairs]


def persistent_columns(snapshot: Snapshot | None, options: Options) -> list[str]:
    unscored = {*options.sensitive, *options.ignore}
    changes = snapshot.changes if snapshot else {}
    return [name for name, each in changes.items() if each.persistent and name not in unscored]


def ranked_by_change(model: Model, snapshot: Snapshot, names: list[str]) -> Model:
    entities = np.flatnonzero(snapshot.rows[-1] >= 0)
    entities = entities[np.argsort(snapshot.row_numbers(entities))]
    numbers = snapshot.row_numbers(entities)
    by_column = np.nan_to_num(
        np.abs([snapshot.changes[name].scores[-1, entities] for name in names])
    )
    scores, changes = by_column.max(axis=0).round(3), {}
    for at in np.argsort(-scores, kind="stable")[:EXPLAINED_ROWS]:
        if scores[at] >= NAMED_SCORE:
            name = names[by_column[:, at].argmax()]
            text = change_text(
                name,
                snapshot.changes[name].values[:, entities[at]],
                snapshot.segment(entities[at]),
            )
            changes[int(numbers[at])] = Cause([name], text, 0, 0)
    low, high = model.score_range
    span = max(high - low, 1.0)
    plain = {each.name: getattr(model, each.name) for each in fields(model)}
    ranked = RankedByChange(**plain, row_numbers=numbers, penalties=span * scores, changes=changes)
    lower = low - span * ODD_SCORE
    return replace(ranked, lower=lower, score_range=(lower - span, high))
