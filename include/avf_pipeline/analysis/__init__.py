"""Score some rows and say what they show. A scan and the pipeline's Spark job both call this."""

import datetime
from collections.abc import Mapping, Sequence

from avf.counting.summary import Summary
from avf.options import Options
from avf.results import Analysis, DayStats
from avf.scoring.scores import score_rows
from avf.table.rows import Rows
from avf_pipeline.analysis import views
from avf_pipeline.analysis.baseline import choose_baseline
from avf_pipeline.analysis.evaluation import change_from_previous_day, measure
from avf_pipeline.analysis.files import write_files
from avf_pipeline.analysis.patterns import Patterns
from avf_pipeline.monitor import verdict
from avf_pipeline.settings.mutes import Mute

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
    against = choose_baseline(rows, options, baseline, history, min_days)
    model = against.model
    state = score_rows(rows, model, options, out, in_sample=against.past is None)
    ranked = views.ranked_rows(state, model, options)
    distribution = views.distribution(state, model, rows.count, options)
    grouped = Patterns(state, against, options)
    grouped.mute(mutes, date)
    grouped.tag(ranked[:MOST_SHOWN_ROWS])
    patterns = grouped.patterns

    trend: list[DayStats] = []
    if against.past and against.past.dates and date:
        stats = DayStats(
            str(date), rows.count, state.flagged_rows, state.low_rows, distribution.mean
        )
        judged, trend = verdict.judge(grouped.today(stats), against.past, model)
    elif history is not None and not against.notice:
        judged = verdict.judge_too_early(state.flagged_rows, rows.count, patterns)
    else:
        judged = verdict.judge_alone(state.flagged_rows, rows.count, patterns, against.notice)

    return Analysis(
        method=options.method,
        rows=rows.count,
        baseline=against.description,
        baseline_rows=model.rows,
        baseline_days=[day.date for day in trend[:-1]],
        verdict=judged,
        notices=[against.notice] if against.notice else [],
        columns=views.column_views(rows.schema, model, state),
        ranked=ranked[:MOST_SHOWN_ROWS],
        patterns=patterns[:MOST_SHOWN_PATTERNS],
        pattern_count=len(patterns),
        flagged_rows=state.flagged_rows,
        distribution=distribution,
        trend=trend,
        files=write_files(out, state, ranked, model, options),
    )
