"""Teaching a fitted model from answered rows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avf.errors import DataError
from avf.methods.feedback import Background, Feedback
from avf.model.detector import Model
from avf.table.chunks import TableChunk
from avf.table.values import as_hours, as_text, is_text

BACKGROUND_ROWS = 256
ODD_SHARE = 0.1
"""The lowest scoring rows may be outliers, so the background leaves them out."""
SPREAD_SHARE = 0.02
MOST_ANSWERS = 2000
"""Of each kind. Of more, an even selection is used."""


def with_feedback(model: Model, rows: pa.Table, is_outlier: Sequence[bool] | np.ndarray) -> Model:
    """A model that ranks rows like the confirmed ones higher, and like the dismissed ones lower.

    Cells may be text, and an absent column counts as missing. The answers are added to the
    model's earlier ones, and replace those on identical rows. Their order does not matter.
    """
    if len(rows) != len(is_outlier):
        raise DataError(f"there are {len(rows):,} rows, but {len(is_outlier):,} answers")
    if not len(rows):
        return model
    if model.background is None:
        raise DataError("this model was saved before models could take feedback; fit it again")
    answers = list(zip(_cells(_as_text(model, rows)), map(bool, is_outlier), strict=True))
    if earlier := model.feedback:
        again = {cells for cells, _ in answers}
        kept = zip(_cells(earlier.answers), earlier.is_outlier.tolist(), strict=True)
        answers += [answer for answer in kept if answer[0] not in again]

    dismissed, confirmed = (
        sorted((cells for cells, answer in answers if answer == kind), key=repr)
        for kind in (False, True)
    )
    chosen = [
        [each[at] for at in _evenly(len(each), MOST_ANSWERS)] for each in (dismissed, confirmed)
    ]
    columns = [pa.array(cells, pa.string()) for cells in zip(*chosen[0], *chosen[1], strict=True)]
    table = pa.table(columns, model.background.rows.column_names)
    kinds = np.repeat([False, True], [len(each) for each in chosen])
    feedback = Feedback.fit(model.whole.features, model.background, table, kinds)
    return replace(model, feedback=feedback)


def with_background(model: Model, sample: pa.Table, scores: np.ndarray) -> Model:
    """The model with what later feedback needs of its baseline, given a sample's scores."""
    order = np.argsort(scores, kind="stable")
    usual = order[int(ODD_SHARE * len(order)) :]
    rows = _as_text(model, sample.take(usual[_evenly(len(usual), BACKGROUND_ROWS)]))
    low, median = (float(scores[order[int(share * len(order))]]) for share in (SPREAD_SHARE, 0.5))
    spread = median - low or float(np.ptp(scores)) or 1.0
    return replace(model, background=Background(rows, median, spread))


def _as_text(model: Model, rows: pa.Table) -> pa.Table:
    """The scored columns, each value spelled one way, and each time as its hour."""
    chunk, columns = TableChunk(rows), {}
    for feature in model.whole.features:
        column = chunk.column(feature.name)
        if feature.kind == "time":
            if feature.zone and is_text(column.type):
                with suppress(pa.ArrowInvalid):  # A time with no offset is on that clock already.
                    column = column.cast(pa.timestamp("ns", "UTC"))
            hours = pc.utf8_lpad(as_hours(column, feature.zone).cast(pa.string()), 2, "0")
            column = pc.binary_join_element_wise(hours, "00", ":")
        columns[feature.name] = as_text(column)
    return pa.table(columns)


def _cells(table: pa.Table) -> list[tuple[str | None, ...]]:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def _evenly(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
