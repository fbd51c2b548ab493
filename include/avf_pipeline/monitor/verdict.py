"""Whether anything is unusual for this data set, by thresholds learned from its past."""

import datetime
import math
from dataclasses import dataclass

import numpy as np

from avf.model.detector import Model
from avf.results import DayStats, Pattern, Usual, Verdict
from avf.table.values import counted, share_text
from avf_pipeline.monitor.past import DEVIATIONS, Past, ceiling
from avf_pipeline.monitor.volume import usual_volume

LEAST_LOW_STEP = 0.05
MANY_FLAGGED = 0.01


@dataclass(frozen=True)
class Today:
    stats: DayStats
    patterns: list[Pattern]
    severe: set[str]
    """The patterns that are more than the next step in a tail that the baseline shows."""
    shifted_before: dict[str, np.ndarray]
    """For each shift, whether each baseline day had it."""
    low_share: float
    """Of the sampled rows that no mute covers."""
    sampled: int
    schema_notice: str | None


def judge_alone(flagged: int, rows: int, patterns: list[Pattern], notice: str | None) -> Verdict:
    """With no past to learn from, any finding is worth a look."""
    reasons = ([notice] if notice else []) + [_line(p) for p in patterns if not p.muted]
    if not reasons:
        return Verdict(False, f"No findings in {counted(rows)}")
    headline = f"{counted(len(patterns), 'pattern')}, {flagged:,} of {counted(rows)} flagged"
    return Verdict(True, headline if flagged and not notice else reasons[0], reasons[:10])


def judge_too_early(flagged: int, rows: int, patterns: list[Pattern]) -> Verdict:
    """Nothing is known of what is usual, so only many findings ask for review."""
    live = [pattern for pattern in patterns if not pattern.muted]
    many = min(flagged, sum(pattern.rows for pattern in live)) > max(10, MANY_FLAGGED * rows)
    headline = f"Too little history to judge the day; {flagged:,} of {counted(rows)} flagged"
    return Verdict(many, headline, [_line(pattern) for pattern in live[:10]] if many else [])


def judge(today: Today, past: Past, model: Model) -> tuple[Verdict, list[DayStats]]:
    """Also marks each pattern as new or recurring, and puts the unusual ones first."""
    stats, past_rows = today.stats, past.pattern_rows(model)
    for pattern in today.patterns:
        had = today.shifted_before.get(pattern.id, past_rows[pattern.id] > 0)
        pattern.new = not had.any()
        pattern.first_seen = stats.date if pattern.new else str(past.dates[int(had.argmax())])
    unusual = [p for p in today.patterns if not p.muted and _is_unusual(p, today, past, past_rows)]
    today.patterns.sort(key=lambda p: (bool(p.muted), p not in unusual))

    scores = past.sample.scores()
    low_shares = past.mean_by_day(scores < model.lower)
    flagged = np.minimum(sum(past_rows.values(), np.zeros(len(past.days))), past.rows)
    daily = zip(past.dates, past.rows, flagged, low_shares, past.mean_by_day(scores), strict=True)
    trend = [
        DayStats(date.isoformat(), int(rows), round(flags), round(low * rows), round(mean, 6))
        for date, rows, flags, low, mean in daily
    ]
    usual_flagged = Usual(*(round(q) for q in np.quantile(flagged, [0.1, 0.9])))
    volumes = dict(zip(past.dates, past.rows.tolist(), strict=True))
    usual_rows, allowed = usual_volume(datetime.date.fromisoformat(stats.date), volumes)

    broad = [today.schema_notice] if today.schema_notice else []
    if not allowed.low <= stats.rows <= allowed.high:
        broad.append(f"{counted(stats.rows)} received; usually {_span(usual_rows)}")
    broad += [_line(pattern) for pattern in unusual if pattern.kind == "surge"]
    findings = [pattern for pattern in unusual if pattern.kind != "surge"]
    reasons = broad + [_line(pattern) for pattern in findings]
    sampled = max(1, min(today.sampled, int(np.median(past.sampled))))
    if today.low_share > ceiling(low_shares, sampled, LEAST_LOW_STEP):
        usually = share_text(float(np.median(low_shares)))
        reasons.append(f"{share_text(today.low_share)} of the rows score low; usually {usually}")

    found = counted(stats.flagged_rows) if stats.flagged_rows else "no rows"
    counts = f"{found} flagged; usually {_span(usual_flagged)}"
    if not reasons:
        headline = f"Nothing unusual: {counts}"
    elif len(findings) > 1 and not broad:
        new = "new" if all(pattern.new for pattern in findings) else "unusual"
        headline = f"{counted(len(findings), f'{new} pattern')}, {counts}"
    else:
        headline = reasons[0]
    verdict = Verdict(bool(reasons), headline, reasons[:10], usual_rows, usual_flagged)
    return verdict, [*trend, stats]


def _is_unusual(
    pattern: Pattern, today: Today, past: Past, past_rows: dict[str, np.ndarray]
) -> bool:
    if pattern.kind == "surge":
        return True
    expected = float(np.quantile(past_rows[pattern.id] / past.rows, 0.9)) * today.stats.rows
    if pattern.id in today.severe and (pattern.new or pattern.kind == "out_of_range"):
        return True
    if pattern.kind == "broken_pair" and past.sample.count < past.rows.sum():
        # Pairs are known from a sample, which easily misses a few rows a day.
        expected = max(expected, today.stats.rows / past.sample.count)
    elif pattern.new:
        # Where patterns keep turning up for a day or two, one more of a row or two is no news.
        fleeting = sum(0 < np.count_nonzero(rows) <= 2 for rows in past_rows.values())
        return pattern.rows >= 3 or not fleeting
    return pattern.rows > 2 * expected + DEVIATIONS * math.sqrt(expected + 1)


def _line(pattern: Pattern) -> str:
    return f"{counted(pattern.rows)}: {pattern.reason}"


def _span(usual: Usual) -> str:
    return f"{usual.low:,}" if usual.low == usual.high else f"{usual.low:,} to {usual.high:,}"
