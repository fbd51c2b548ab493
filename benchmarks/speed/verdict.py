"""What the daily verdict adds to a large day."""

import datetime as dt
from collections.abc import Iterator

from avf.counting.summary import summarize_day
from avf.options import Options
from avf.table.rows import Part, Rows
from avf_pipeline.analysis import History, analyse
from avf_pipeline.cli.generate import generate, write
from avf_pipeline.monitor.profile import profile_rows
from avf_pipeline.monitor.profile.cells import Clock
from benchmarks.speed.inputs import Inputs
from benchmarks.speed.measuring import Line, best_of

DAY = dt.date(2026, 3, 1)


def verdict(inputs: Inputs) -> Iterator[Line]:
    """The score task's work on a quiet day, with its history in place. Two files take turns."""
    files = [str(inputs.file("kddcup")), str(inputs.scratch / "other.parquet")]
    write(files[1], generate("kddcup", inputs.rows, seed=1, outliers=0))
    options, clock = Options(), Clock(DAY)

    def rows(which: int = 0) -> Rows:
        return Rows.from_parquet([Part(files[which])])

    both = [
        (summarize_day(rows(n), options), profile_rows(rows(n), options, clock)) for n in (0, 1)
    ]
    past = {DAY - dt.timedelta(back): both[back % 2] for back in range(1, 29)}
    summaries, profiles = ({day: pair[at] for day, pair in past.items()} for at in (0, 1))

    def day(judged: bool) -> list[str]:
        today = rows()
        profile = profile_rows(today, options, clock) if judged else both[0][1]
        summarize_day(today, options)
        yesterday = dict(list(profiles.items())[: 28 if judged else 1])
        history = History(DAY, summaries, yesterday | {DAY: profile})
        return analyse(rows(), options, str(inputs.scratch), history=history).verdict.reasons

    (without, _), (judged, reasons) = (best_of(3, lambda on=on: day(on)) for on in (False, True))
    assert not reasons, reasons
    yield {
        f"Summary and scores of {inputs.rows:,} × 42": f"{without:.1f} s",
        "With profile and alarms": f"{judged:.1f} s",
        "Ratio": f"{judged / without:.2f}x",
    }
