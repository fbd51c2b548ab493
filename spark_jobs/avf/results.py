"""What the detector says of some rows, as plain records. Sensitive values are already masked."""

from dataclasses import dataclass, field
from typing import Literal

MASK = "•••"

Tail = Literal["low", "high"]
Role = Literal["category", "number", "time", "skipped"]
PatternKind = Literal[
    "rare_value",
    "out_of_range",
    "missing",
    "broken_pair",
    "stray",
    "bad_format",
    "broken_relation",
    "surge",
]
"""`surge` is only in summaries of format version 1."""


@dataclass
class Level:
    """A value or bin of a column, with its rows in the baseline and in the scored data."""

    label: str
    usual: int
    today: int


@dataclass
class ColumnView:
    name: str
    role: Role
    treatment: str
    """In words: "10 equal-width bins from 1 to 20", "not scored: an identifier"."""
    levels: list[Level] = field(default_factory=list)
    """Bins in order, or the most common values and then the rest as one. Empty if skipped."""
    shift: float = 0.0
    """The share of rows that would have to change level to match the baseline."""


@dataclass
class Cause:
    """One value, or one combination of values, that drove a row's score."""

    columns: list[str]
    text: str
    """"dest = LEX: 1 of 964 rows; most common ORD, 5%"."""
    count: int
    of: int
    levels: list[str] = field(default_factory=list)
    """For each column, the value's own label. It is in `ColumnView.levels` unless it is rare."""
    segment: str = ""
    """Where the row was scored within a segment, that segment: "channel = web"."""
    distributions: dict[str, list[Level]] = field(default_factory=dict)
    """For such a row, the segment's own levels of each column."""


@dataclass
class ShownRow:
    row: int
    cells: list[str | None]
    """One for each of `Analysis.columns`; None is missing."""
    reason: str
    causes: list[Cause]
    score: float | None = None
    rank: int | None = None
    """None for a pattern's example row."""
    tail: Tail = "low"
    patterns: list[str] = field(default_factory=list)
    """Ids of the patterns that hold this row."""


@dataclass
class Pattern:
    """Rows with one cause."""

    id: str
    """Stable from day to day, and what a mute names: "missing:dep_time"."""
    kind: PatternKind
    columns: list[str]
    rows: int
    reason: str
    """"dep_time missing, usually 1%"."""
    examples: list[ShownRow] = field(default_factory=list)
    new: bool | None = None
    """None where there is no history to tell."""
    first_seen: str | None = None
    """The first day that had it, of the baseline's days and this one."""
    muted: str | None = None
    """The mute's reason."""
    mute_ids: list[str] = field(default_factory=list)
    """Narrower ids that together cover just its rows, where there are such."""
    file: str | None = None
    """The key in `files` of a CSV with all of its rows."""


@dataclass
class Distribution:
    """The scores of all rows."""

    edges: list[float]
    counts: list[int]
    lowest: float
    highest: float
    mean: float
    threshold: float
    """About 1% of rows like the baseline's score below this."""
    low_rows: int
    """Rows below the threshold."""
    cut: float
    """The score of the last ranked row."""
    tied_at_cut: int
    """Rows with that very score, ranked or not."""


@dataclass
class DayStats:
    """One day of the trend, measured with the same model as the scored day."""

    date: str
    rows: int
    flagged_rows: int
    low_rows: int
    mean_score: float


@dataclass
class Usual:
    """The range that most of the baseline's days fall in."""

    low: int
    high: int


@dataclass
class Alarm:
    """One incident: a measure that left its usual range, with the symptoms that follow from it."""

    id: str
    """Stable from day to day, and what a mute names: "missing:air_time[carrier=WN]"."""
    kind: str
    text: str
    """One sentence, with today's figure and the usual one in the same unit."""
    columns: list[str] = field(default_factory=list)
    segment: dict[str, str] = field(default_factory=dict)
    """The values that its rows share, by column. Empty where it is of the whole day."""
    rows: int | None = None
    """How many rows it holds, `of` so many. None where it is about rows that are absent."""
    of: int | None = None
    since: str | None = None
    """The day it began. An alarm that began earlier than its own day is not announced again."""
    measure: str = ""
    """What `values` hold, in words: "share of air_time missing"."""
    unit: Literal["share", "rows", "number"] = "share"
    values: dict[str, float] = field(default_factory=dict)
    """The measure by date, oldest first, ending with the alarm's own day."""
    usual: tuple[float, float] | None = None
    symptoms: list[str] = field(default_factory=list)
    """Sentences on what else the same cause explains."""
    spread: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Where it is concentrated: for "origin = JFK" or "14:00", its rows and all rows there."""
    examples: list[ShownRow] = field(default_factory=list)
    usual_examples: list[ShownRow] = field(default_factory=list)
    """Rows of the same day that it does not hold."""
    file: str | None = None
    """The key in `files` of a CSV with all of its rows."""
    muted: str | None = None
    """The mute's reason."""


@dataclass
class Verdict:
    review: bool
    headline: str
    """"3 new patterns, 41 rows; usually 20 to 60"."""
    reasons: list[str] = field(default_factory=list)
    """Why it needs review, worst first."""
    usual_rows: Usual | None = None
    usual_flagged: Usual | None = None
    alarms: list[Alarm] = field(default_factory=list)
    """Most severe first, muted ones last."""
    learning: bool = False
    """There is too little history to say that the day is fine."""


@dataclass
class Analysis:
    method: str
    rows: int
    baseline: str
    """In words: "the 28 days from 2013-01-11 to 2013-02-07", "itself: too little history"."""
    baseline_rows: int
    baseline_days: list[str]
    verdict: Verdict
    notices: list[str]
    """Schema changes and the like."""
    columns: list[ColumnView]
    ranked: list[ShownRow]
    """The first 1,000 at most; outliers.csv has all."""
    patterns: list[Pattern]
    """Most important first, muted ones last; the first 200 at most."""
    pattern_count: int
    flagged_rows: int
    distribution: Distribution
    trend: list[DayStats]
    """The baseline's days and then this one. Empty without history."""
    files: dict[str, str]
    """URIs by name: outliers, model, and where they were made findings, scores and labelled."""


@dataclass
class Metrics:
    """Against labels. Outliers are the positive class, and the ranked rows are the flagged ones."""

    positive_class: str
    k: int
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int
    unlabelled: int
    sensitivity: float | None
    specificity: float | None
    accuracy: float | None
    precision_at_k: float | None
    """Rows tied at the cut count in proportion, so their order does not matter."""
    roc_auc: float | None
    average_precision: float | None
    precision_recall: list[tuple[float, float]]
    """Up to 100 points (recall, precision)."""
