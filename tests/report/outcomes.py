"""Outcomes made up for the report's tests."""

import datetime as dt

from avf import results as r
from avf_pipeline.outcome import CheckResult, InputFile, Outcome, RejectedRow, RowCounts

DATE = dt.date(2013, 2, 8)
EDITION = f"/store/reports/flights/{DATE}/edition"


def bare(status="no_data", **fields):
    given = {"dataset": "flights", "date": str(DATE), "headline": "No file matches the source"}
    return Outcome(
        status=status, method="subspace", created="2013-02-09T06:00:00", **given | fields
    )


def alarm(columns, example, text="", **fields):
    """Half of the rows lack a value, for the second day. `example(row)` makes one of its rows."""
    shares = {str(DATE - dt.timedelta(back)): back % 4 / 100 for back in range(28, 1, -1)}
    given = {
        "id": f"missing:{columns[0]}",
        "kind": "missing",
        "text": f"{columns[0]} is missing in 472 of 930 rows (51%); usually 1%",
        "columns": columns,
        "rows": 472,
        "of": 930,
        "since": "2013-02-07",
        "measure": f"share of {columns[0]} missing",
        "values": shares | {"2013-02-07": 0.2, str(DATE): 472 / 930},
        "usual": (0, 0.03),
        "symptoms": [f"c3 is missing in the same rows{text}"],
        "spread": {f"origin = JFK{text}": (200, 300), "14:00": (50, 50)},
        "examples": [example(2001), example(2002)],
        "usual_examples": [example(2003)],
        "file": "alarm-1",
    }
    return r.Alarm(**given | fields)


def with_alarms(text="", **fields):
    """A day with one alarm that holds its first three ranked rows, one without rows, one muted."""
    outcome = scored(text=text, **fields)
    analysis = outcome.analysis
    names = [column.name for column in analysis.columns]

    def example(row):
        return r.ShownRow(row, [f"e{row}{text}"] * len(names), "", [])

    first = alarm([names[2]], example, text)
    few = r.Alarm("volume", "volume", "930 rows; usually 2,000", unit="rows", since=str(DATE))
    muted = alarm([names[3]], example, text, muted=f"a known gap{text}", file=None)
    analysis.verdict.alarms = [first, few, muted]
    analysis.verdict.reasons = [first.text, few.text]
    for row in analysis.ranked[:3]:
        row.patterns.append(first.id)
    outcome.headline = first.text
    outcome.files["alarm-1"] = f"{EDITION}/alarm-1.csv"
    return outcome


def scored(rows=40, columns=4, cell=None, text="", **fields):
    """A day that needs review. `text` is added wherever users' words can appear."""
    cell = cell or (lambda row, column: f"{row * (column + 7) % 101}{text}")
    names = [f"c{column}{text}" for column in range(columns)]
    levels = [r.Level(f"common{text}", 9000, 500), r.Level("(missing)", 1000, 430)]

    def shown(row, rank):
        name = names[1 + row % 2]
        cause = r.Cause([name], f"{name} is rare: 3 of 10,000 rows", 3, 10_000, [f"rare{text}"])
        cells = [cell(row, column) for column in range(columns)]
        held_by = [f"rare:{names[1]}"] if row % 2 == 0 else []
        return r.ShownRow(row, cells, cause.text, [cause], 1.5 + row, rank, patterns=held_by)

    patterns = [
        r.Pattern(
            f"rare:{names[1]}", "rare_value", [names[1]], 472, f"{names[1]} is rare", new=True
        ),
        r.Pattern("missing:c2", "missing", [names[2]], 7, "c2 missing", muted=f"known{text}"),
    ]
    patterns[0].examples = [shown(0, None), shown(rows + 10, None)]
    days = [str(DATE - dt.timedelta(back)) for back in range(28, -1, -1)]
    trend = [r.DayStats(day, 900 + at, 20 + at, 9, 50.0) for at, day in enumerate(days)]
    analysis = r.Analysis(
        method="subspace",
        rows=930,
        baseline="the 28 days from 2013-01-11 to 2013-02-07",
        baseline_rows=10_000,
        baseline_days=days[:-1],
        verdict=r.Verdict(True, "", [f"c1 shifted{text}"], r.Usual(880, 940), r.Usual(20, 60)),
        notices=[f"A column is new{text}"],
        columns=[r.ColumnView(n, "category", f"by value{text}", levels, 0.36) for n in names],
        ranked=[shown(row, row + 1) for row in range(rows)],
        patterns=patterns,
        pattern_count=2,
        flagged_rows=479,
        distribution=r.Distribution([0, 25, 50, 75], [3, 90, 837], 1.5, 75, 60, 25, 3, 40.5, 4),
        trend=trend,
        files={},
    )
    check = CheckResult(
        description=f"c0 is never missing{text}",
        severity="warning",
        passed=False,
        observed=f"2 rows{text}",
        column=names[0],
        failing_rows=2,
        samples=[{names[1]: f"sample{text}", names[0]: None}],
    )
    given = {
        "headline": f"1 new pattern, 472 rows; usually 20 to 60{text}",
        "rows": RowCounts(received=931, scored=930, rejected=1),
        "analysis": analysis,
        "inputs": [
            InputFile(name=f"a{text}.csv", first_row=0, rows=5),
            InputFile(name="empty.csv", first_row=5, rows=0),
            InputFile(name="b.csv", first_row=5, rows=926),
        ],
        "rejected": [RejectedRow(file=f"a{text}.csv", line=4, cause=f"too many fields{text}")],
        "checks": [check],
        "settings": {"top": rows, "source": f"/data/{text}", "baseline": {"days": 28}},
        "files": {"report": f"{EDITION}/report.html", "outliers": f"{EDITION}/outliers.csv"},
    }
    return bare("review", **given | fields)
