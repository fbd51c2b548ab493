"""Rows, columns and scores as the report shows them."""

from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avf.counting.features import Feature
from avf.counting.reasons import reason_of, shortened
from avf.counting.roles import user_columns
from avf.model.detector import Model, segments_of
from avf.options import ROW, STRAY_PREFIX, Options
from avf.results import MASK, Alarm, Cause, ColumnView, Distribution, Level, Role, ShownRow
from avf.scoring.scores import SCORE_BINS, SIGNS, ScoreState, score_bins
from avf.table.chunks import TableChunk
from avf.table.values import as_text, is_text

MOST_LEVELS = 12
LONGEST_CELL = 1000
ROLES: dict[str, Role] = {"time": "time", "number": "number"}


def rows_numbered(table: pa.Table, numbers: np.ndarray | list[int]) -> pa.Table:
    return table.take(np.searchsorted(table[ROW].to_numpy(), np.array(numbers, np.int64)))


def shown_column(table: pa.Table, name: str, options: Options) -> pa.Array:
    """The cells as they came. Of a sensitive column, even which are missing is masked."""
    if name in options.sensitive:
        return pa.repeat(MASK, len(table))
    column = table[name]
    text = column.cast(pa.string()) if is_text(column.type) else as_text(column)
    if table.schema.get_field_index(STRAY_PREFIX + name) >= 0:
        return pc.coalesce(table[STRAY_PREFIX + name].cast(pa.string()), text)
    return text


def cells_of(
    table: pa.Table, options: Options, longest: int | None = LONGEST_CELL
) -> list[list[str | None]]:
    columns = []
    for name in user_columns(table.schema):
        text = shown_column(table, name, options)
        if longest:
            cut = pc.utf8_replace_slice(text, longest, 1 << 31, "…")
            text = pc.if_else(pc.greater(pc.utf8_length(text), longest), cut, text)
        columns.append(text.to_pylist())
    return [list(row) for row in zip(*columns, strict=True)]


def example_row(row: int, cells: list[str | None], columns: list[str], reason: str) -> ShownRow:
    return ShownRow(row, cells, reason, [Cause(columns, reason, 0, 0)] if reason else [])


def example_rows(table: pa.Table, alarm: Alarm, reason: str, options: Options) -> list[ShownRow]:
    numbered = zip(table[ROW].to_pylist(), cells_of(table, options), strict=True)
    return [example_row(row, cells, alarm.columns, reason) for row, cells in numbered]


def ranked_rows(state: ScoreState, model: Model, options: Options) -> list[ShownRow]:
    """The low tail and then the high one. A row in both is listed once."""
    ranked: dict[int, ShownRow] = {}
    for tail, sign in SIGNS[options.tail].items():
        top = state.tops[tail]
        table = rows_numbered(state.kept, top.rows)
        chunk = TableChunk(table)
        causes = _with_segment_levels(model.view(chunk).causes(tail), chunk, model)
        each = zip(
            top.rows.tolist(), top.scores.tolist(), cells_of(table, options), causes, strict=True
        )
        for row, score, cells, its in each:
            shown = ShownRow(row, cells, reason_of(its), its, sign * score, len(ranked) + 1, tail)
            ranked.setdefault(row, shown)
    return list(ranked.values())


def _with_segment_levels(
    causes: list[list[Cause]], chunk: TableChunk, model: Model
) -> list[list[Cause]]:
    """Adds the baseline levels of the segment that each row was scored in. Today's are unknown."""
    if not (model.segment_by and model.segments):
        return causes

    @cache
    def levels(segment: str | None, name: str) -> list[Level]:
        features = (model.whole if segment is None else model.segments[segment]).features
        views = (_view(each, each.counts) for each in features if each.name == name)
        return [replace(level, today=0) for view in views for level in view.levels]

    for value, positions in segments_of(chunk, model.segment_by, list(model.segments)):
        segment = "" if value is None else f"{model.segment_by} = {shortened(value)}"
        for at in positions:
            causes[at] = [
                replace(c, segment=segment, distributions={n: levels(value, n) for n in c.columns})
                for c in causes[at]
            ]
    return causes


def column_views(schema: pa.Schema, model: Model, state: ScoreState) -> list[ColumnView]:
    features = model.whole.features
    counts = state.counts or [feature.counts for feature in features]
    views = {f.name: _view(f, today) for f, today in zip(features, counts, strict=True)}
    return [
        views.get(name) or ColumnView(name, "skipped", f"not scored: {model.skipped[name]}")
        for name in user_columns(schema)
    ]


def distribution(state: ScoreState, model: Model, rows: int, options: Options) -> Distribution:
    bins = score_bins(model)
    edges = np.linspace(bins.start, bins.start + bins.span, SCORE_BINS + 1).tolist()
    *counts, _, below, above = state.histogram.tolist()
    if below:
        edges, counts = [state.lowest, *edges], [below, *counts]
    if above:
        edges, counts = [*edges, max(state.highest, edges[-1])], [*counts, above]
    tail, sign = next(iter(SIGNS[options.tail].items()))
    top = state.tops[tail]
    assert model.lower is not None
    return Distribution(
        edges=edges,
        counts=counts,
        lowest=state.lowest,
        highest=state.highest,
        # The last digits of a sum of floats depend on how the rows were split.
        mean=float(f"{state.total / rows:.9g}"),
        threshold=model.lower,
        low_rows=state.low_rows,
        cut=sign * float(top.scores[-1]),
        tied_at_cut=top.tied_at_cut,
    )


def _view(feature: Feature, today: np.ndarray) -> ColumnView:
    usual, missing = feature.counts, feature.missing
    shares, now = usual / feature.rows, today / today.sum()
    rest: list[Level] = []
    if feature.bins:
        codes = [missing + 1, *range(missing), missing + 2, missing]
    elif feature.kind in ("number", "time"):
        assert feature.values is not None
        order = np.argsort(feature.values.cast(pa.float64()).to_numpy())
        codes = [*order.tolist(), missing + 1, missing]
    else:
        order = np.argsort(-np.maximum(shares, now)[:missing], kind="stable")
        codes, others = [*order[:MOST_LEVELS].tolist(), missing + 1, missing], order[MOST_LEVELS:]
        if len(others):
            label = f"{len(others):,} other values"
            rest = [Level(label, int(usual[others].sum()), int(today[others].sum()))]
    levels = [
        Level(feature.label(code), int(usual[code]), int(today[code]))
        for code in codes
        if code < missing or usual[code] or today[code]
    ]
    role = ROLES.get(feature.kind, "category")
    shift = float(np.abs(shares - now).sum() / 2)
    return ColumnView(feature.name, role, feature.treatment, levels + rest, shift)
