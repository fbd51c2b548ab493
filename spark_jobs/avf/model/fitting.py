"""From counts to a model."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from avf.checks.fitting import fit_checks, fit_table_checks
from avf.counting import sampling
from avf.counting.features import Encoded, Feature, feature_from
from avf.counting.roles import SENSITIVE
from avf.counting.summary import Summary, summarize
from avf.errors import DataError
from avf.methods import method_named
from avf.methods.avf import Avf, ColumnSum
from avf.model import holdout
from avf.model.detector import Detector, FittedOutliers, Model, segment_name, segments_of
from avf.model.feedback import with_background
from avf.options import Options
from avf.table.chunks import Chunk, TableChunk
from avf.table.rows import Rows

LOW_SHARE = 0.01
BACKGROUND_POOL = 2048
HELD_OUT_ROWS = 1 << 15
MIN_SEGMENT_ROWS = 100
MOST_SEGMENTS = 1000


def fit(rows: Rows, options: Options) -> Model:
    return fit_summary(summarize_for(rows, options), options, clean=False, rows=rows)


def summarize_for(rows: Rows, options: Options) -> Summary:
    one_column_only = issubclass(method_named(options.method), ColumnSum) and not options.findings
    wanted = sampling.MIN_SAMPLE_ROWS if one_column_only else sampling.SAMPLE_ROWS
    return summarize(rows, options, wanted)


def fit_summary(
    summary: Summary,
    options: Options,
    *,
    clean: bool,
    leave_out: Mapping[str, str] | None = None,
    rows: Rows | None = None,
) -> Model:
    """A model whose `lower` flags 1% of later rows."""
    model = fit_model(summary, options, clean=clean, leave_out=leave_out, rows=rows)
    model = calibrated(model, summary, options, LOW_SHARE, clean=clean)
    scores = model.view(TableChunk(sampling.at_most(summary.sample))).scores()
    lower = holdout.quantile(scores, LOW_SHARE) if model.lower is None else model.lower
    lowest, highest = min(lower, float(scores.min())), float(scores.max())
    return replace(model, score_range=(lowest, highest), lower=lower)


def fit_model(
    summary: Summary,
    options: Options,
    *,
    clean: bool,
    leave_out: Mapping[str, str] | None = None,
    rows: Rows | None = None,
) -> Model:
    """A model with no thresholds.

    Given the summary's own rows, pairs are counted over all of them and not just its sample.
    """
    decided = {
        name: feature_from(name, column, options) for name, column in summary.columns.items()
    }
    decided |= leave_out or {}
    skipped = {name: why for name, why in decided.items() if isinstance(why, str)}
    # By name, so that the order of a file's columns cannot change a score.
    features = sorted((f for f in decided.values() if isinstance(f, Feature)), key=lambda f: f.name)
    if not features:
        whys = "; ".join(f"{name} is {why}" for name, why in list(skipped.items())[:10])
        raise DataError(f"no column is left to score ({whys}). Declare one as categorical")

    sample = TableChunk(summary.sample)
    encoded = Encoded(features, sample)
    whole = _detector(encoded, options, clean, rows)
    segment_by = options.segment_by
    if segment_by and segment_by in options.sensitive:
        skipped[segment_by] = f"{SENSITIVE}, so the rows are not segmented by it"
        segment_by = None
    model = Model(options.method, summary.rows, whole, skipped, options.sensitive, segment_by)
    if options.findings:
        model = replace(model, checks=fit_table_checks(encoded, summary, options, clean, rows))
    if segment_by:
        model = replace(model, segments=_segments(model, sample, options, clean))
    few = sampling.at_most(summary.sample, BACKGROUND_POOL)
    return with_background(model, few, model.view(TableChunk(few)).scores())


def calibrated(
    model: Model, summary: Summary, options: Options, share: float, *, clean: bool
) -> Model:
    """The model with a `lower` that about `share` of later rows fall below.

    It comes back unchanged where the quantile of the fitted rows is to serve: for the one-column
    methods, for a tiny table, and for a share too small for a large table's sample to show.
    """
    sample = summary.sample if model.segments else sampling.at_most(summary.sample, HELD_OUT_ROWS)
    is_whole = len(summary.sample) == summary.rows
    too_fine = not is_whole and share * len(sample) < 10 * holdout.FOLDS
    if too_fine or len(sample) < holdout.LEAST_ROWS or isinstance(model.whole.method, ColumnSum):
        return model
    refit = partial(_refit, model, replace(options, findings=False))
    folds = holdout.held_out_scores(model.whole.features, sample.select(model.columns), refit)
    lower = holdout.threshold_for(share, folds)
    if clean:
        return replace(model, lower=lower)

    fitted = summary.sample if is_whole else sampling.at_most(summary.sample)
    scores = model.view(TableChunk(fitted)).scores()
    in_sample = holdout.quantile(scores, share)
    lowest = np.unique(scores[scores < in_sample])
    if is_whole and len(lowest) and lower < in_sample:
        return replace(
            model, lower=lower, fitted_outliers=FittedOutliers(lowest, in_sample - lower)
        )
    return replace(model, lower=min(lower, in_sample))


def _refit(model: Model, options: Options, sample: Encoded) -> Model:
    fitted = replace(model, whole=_detector(sample, options, clean=False, rows=None), checks=[])
    if not model.segments:
        return fitted
    return replace(fitted, segments=_segments(fitted, sample.chunk, options, clean=False))


def _detector(
    sample: Encoded, options: Options, clean: bool, rows: Rows | None, segments: int = 1
) -> Detector:
    method = method_named(options.method).fit(sample, options, segments)
    checks = fit_checks(sample, clean, rows) if options.findings else []
    return Detector(sample.features, method, checks)


def _segments(model: Model, sample: Chunk, options: Options, clean: bool) -> dict[str, Detector]:
    """A detector for each large segment, from its rows in the sample."""
    by = next((f for f in model.whole.features if f.name == options.segment_by), None)
    if by is None or by.values is None:
        return {}
    largest = np.argsort(-by.counts[: by.missing], kind="stable")[:MOST_SEGMENTS]
    largest = largest[by.counts[largest] >= MIN_SEGMENT_ROWS]
    # Every segment scores the same columns, so that their scores can be ranked together.
    categorical = tuple(f.name for f in model.whole.features if f.kind == "text")
    inner = replace(options, segment_by=None, categorical=categorical)
    segments = {}
    for value, positions in segments_of(sample, by.name, by.values.take(largest).to_pylist()):
        if value is None or len(positions) < MIN_SEGMENT_ROWS:
            continue
        rows = Rows.from_table(sample.take(positions, model.columns))
        summary = summarize_for(rows, inner)
        found = [feature_from(name, summary.columns[name], inner) for name in model.columns]
        features = [feature for feature in found if isinstance(feature, Feature)]
        if len(features) == len(found):
            detector = _detector(
                Encoded(features, TableChunk(summary.sample)), inner, clean, rows, len(largest)
            )
            scale = model.rows / rows.count if isinstance(detector.method, Avf) else 1.0
            among = segment_name(by.name, value, by.sensitive)
            segments[value] = replace(detector, scale=scale, among=among)
    return segments
