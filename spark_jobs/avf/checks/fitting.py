"""Which checks a baseline supports."""

from avf.checks import Check
from avf.checks.missing import Missing, Stray, UnscoredStray
from avf.checks.ranges import OutOfRange
from avf.checks.rare import RareValue
from avf.checks.rules import fit_pairs
from avf.counting.features import Encoded
from avf.counting.summary import Summary
from avf.options import Options
from avf.table.rows import Rows

MIN_CHECKED_ROWS = {True: 20, False: 100}
"""A baseline with fewer rows, clean or not, cannot show that anything is almost never seen."""


def fit_checks(sample: Encoded, clean: bool, rows: Rows | None) -> list[Check]:
    features = sample.features
    checks: list[Check | None] = [Stray((index,)) for index in range(len(features))]
    for index, feature in enumerate(features):
        if feature.kind == "number":
            checks.append(OutOfRange.fit(sample, index, clean))
        if feature.rows >= MIN_CHECKED_ROWS[clean]:
            checks.append(Missing.fit(sample, index, clean))
            checks.append(None if feature.bins else RareValue.fit(sample, index, clean))
    return [*filter(None, checks), *fit_pairs(sample, clean, rows)]


def fit_table_checks(
    sample: Encoded, summary: Summary, options: Options, clean: bool, rows: Rows | None
) -> list[Check]:
    """The checks that hold for every segment alike, and may read columns that are not scored."""
    left_out = {*options.ignore, *options.sensitive, options.label}
    scored = {feature.name for feature in sample.features}
    return [
        UnscoredStray(name, column.kind)
        for name, column in sorted(summary.columns.items())
        if name not in left_out | scored
    ]
