"""Score some rows and say what they show. A scan and the pipeline's Spark job both call this."""

import datetime
from collections.abc import Mapping, Sequence

import numpy as np

from avf.chunks import TableChunk
from avf.model import View
from avf.options import Options
from avf.results import Analysis, DayStats, Pattern
from avf.roles import check_names
from avf.rows import Rows
from avf.scoring import score_rows
from avf.summary import Summary
from avf_pipeline.analysis import baseline as baselines
from avf_pipeline.analysis import patterns as grouping
from avf_pipeline.analysis import views
from avf_pipeline.analysis.evaluation import change_from_previous_day, measure
from avf_pipeline.analysis.files import write_files
from avf_pipeline.history import Mute, verdict
from avf_pipeline.history.shifts import Shift, find_shifts

__all__ = ["analyse", "change_from_previous_day", "measure"]

MOST_SHOWN_ROWS = 1000
MOST_SHOWN_PATTERNS = 200


def analyse(
    rows: Rows,
    options: Options,
    out: str,
    *,
    baseline: Rows | None = None,
    history: Mapping[datetime.date, Summary] | None = None,
    date: datetime.date | None = None,
    mutes: Sequence[Mute] = (),
    min_days: int = 7,
) -> Analysis:
    """Score against other rows, the days before `date`, or else themselves. Files go to `out`."""
    if baseline is not None:
        check_names([*rows.schema.names, *baseline.schema.names], options)
        against = baselines.other_rows(rows, baseline, options)
    elif history is not None:
        known = [name for day in history.values() for name in day.columns]
        check_names([*rows.schema.names, *known], options)
        against = baselines.days_before(rows, history, options, min_days)
    else:
        check_names(rows.schema.names, options)
        against = baselines.itself(rows, options)
    model, past = against.model, against.past

    tally = score_rows(rows, model, options, out, own=past is None)
    ranked = views.ranked_rows(tally, model, options)
    distribution = views.distribution(tally, model, rows.count, options)
    patterns = grouping.finding_patterns(tally, options)

    shifts: list[Shift] = []
    if past and tally.sample:
        sample = model.view(TableChunk(tally.sample))
        shifts = find_shifts(past, tally.counts, sample.whole)
        patterns = [
            grouping.shift_pattern(s, tally.sample, sample.whole, options) for s in shifts
        ] + patterns
    grouping.apply_mutes(patterns, mutes, date)
    grouping.tag_ranked(ranked[:MOST_SHOWN_ROWS], tally, model, shifts)

    trend: list[DayStats] = []
    if past and past.dates and date:
        day = date.isoformat()
        for shift, pattern in zip(shifts, patterns, strict=False):
            verdict.mark_first_seen(pattern, shift.past, past, day)
        today = verdict.Today(
            stats=DayStats(day, rows.count, tally.flagged_rows, tally.low_rows, distribution.mean),
            patterns=patterns,
            grave={pattern for pattern, found in tally.patterns.items() if found.grave},
            low_share=_unmuted_low_share(sample, shifts, patterns, distribution.threshold),
            sampled=sample.count,
            schema_notice=against.notice,
        )
        judged, trend = verdict.judge(today, past, model)
    elif history is not None and not against.notice:
        judged = verdict.judge_too_early(tally.flagged_rows, rows.count)
    else:
        judged = verdict.judge_alone(tally.flagged_rows, rows.count, patterns, against.notice)

    return Analysis(
        method=options.method,
        rows=rows.count,
        baseline=against.description,
        baseline_rows=model.rows,
        baseline_days=[day.date for day in trend[:-1]],
        verdict=judged,
        notices=[against.notice] if against.notice else [],
        columns=views.column_views(rows.schema, model, tally),
        ranked=ranked[:MOST_SHOWN_ROWS],
        patterns=patterns[:MOST_SHOWN_PATTERNS],
        pattern_count=len(patterns),
        flagged_rows=tally.flagged_rows,
        distribution=distribution,
        trend=trend,
        files=write_files(out, tally, ranked, model, options),
    )


def _unmuted_low_share(
    sample: View, shifts: list[Shift], patterns: list[Pattern], threshold: float
) -> float:
    low = sample.scores() < threshold
    if muted := [pattern.id for pattern in patterns if pattern.muted]:
        found = grouping.members(sample, shifts, own=False)
        for pattern in muted:
            low[found.get(pattern, np.empty(0, np.intp))] = False
    return float(low.mean())
