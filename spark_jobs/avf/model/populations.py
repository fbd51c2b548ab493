"""Fits a detector to each population: all of the rows, and each large segment of them."""

from dataclasses import dataclass, replace

import numpy as np

from avf.checks.fitting import fit_checks
from avf.counting import sampling
from avf.counting.features import Encoded, Feature, feature_from
from avf.counting.summary import Summary, summarize
from avf.methods import method_named
from avf.methods.avf import Avf, ColumnSum
from avf.model.detector import Detector, segment_name, segments_of
from avf.options import Options
from avf.table.chunks import TableChunk
from avf.table.rows import Rows

MIN_SEGMENT_ROWS = 100
MOST_SEGMENTS = 1000


def summarize_for(rows: Rows, options: Options) -> Summary:
    one_column_only = issubclass(method_named(options.method), ColumnSum) and not options.findings
    wanted = sampling.MIN_SAMPLE_ROWS if one_column_only else sampling.SAMPLE_ROWS
    return summarize(rows, options, wanted)


def large_segments(sample: Encoded, by: str | None) -> list[str]:
    """The values of `by` that have enough of the sample's rows for a detector of their own."""
    for index, feature in enumerate(sample.features):
        if feature.name == by and feature.values is not None:
            counts = sample.coded(index).counts(feature.size)[: feature.missing]
            largest = np.argsort(-counts, kind="stable")[:MOST_SEGMENTS]
            return feature.values.take(largest[counts[largest] >= MIN_SEGMENT_ROWS]).to_pylist()
    return []


@dataclass(frozen=True)
class Populations:
    options: Options
    segments: list[str]
    clean: bool = False

    def fit(self, sample: Encoded) -> Detector:
        method = method_named(self.options.method)
        fitted = method.fit(sample, self.options, max(1, len(self.segments)))
        checks = fit_checks(sample, self.clean) if self.options.findings else []
        return Detector(sample.features, fitted, checks)

    def fit_segments(self, sample: Encoded) -> dict[str, Detector]:
        """Each from its rows in the sample."""
        by = self.options.segment_by
        if not (by and self.segments):
            return {}
        # Every segment scores the same columns, so that their scores can be ranked together.
        names = [feature.name for feature in sample.features]
        categorical = tuple(feature.name for feature in sample.features if feature.kind == "text")
        inner = replace(self.options, segment_by=None, categorical=categorical)
        total, detectors = sample.features[names.index(by)].rows, {}
        for value, positions in segments_of(sample.chunk, by, self.segments):
            if value is None:
                continue
            rows = Rows.from_table(sample.chunk.take(positions, names))
            summary = summarize_for(rows, inner)
            found = [feature_from(name, summary.columns[name], inner) for name in names]
            features = [feature for feature in found if isinstance(feature, Feature)]
            if len(features) == len(found):
                detector = self.fit(Encoded(features, TableChunk(summary.sample)))
                scale = total / rows.count if isinstance(detector.method, Avf) else 1.0
                among = segment_name(by, value, sensitive=False)
                detectors[value] = replace(detector, scale=scale, among=among)
        return detectors
