"""How often a day needs review, with default settings: `python -m benchmarks.status`."""

import datetime
import tempfile
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from avf.counting.summary import summarize_day
from avf.options import Options
from avf.results import Verdict
from avf.table.rows import Rows
from avf_pipeline.analysis import analyse
from avf_pipeline.cli.generate import generate
from benchmarks.tables import flights

YEAR = [datetime.date(2013, 1, 1) + datetime.timedelta(day) for day in range(365)]
WINDOW = 28


def verdicts(days: dict[datetime.date, pa.Table], options: Options) -> Iterator[Verdict]:
    stored = {date: summarize_day(Rows.from_table(table), options) for date, table in days.items()}
    for date, table in days.items():
        history = {day: stored[day] for day in days if 0 < (date - day).days <= WINDOW}
        with tempfile.TemporaryDirectory() as out:
            yield analyse(Rows.from_table(table), options, out, history=history, date=date).verdict


def report(name: str, days: dict[datetime.date, pa.Table], options: Options) -> None:
    reviews = [pair for pair in zip(days, verdicts(days, options), strict=True) if pair[1].review]
    for date, verdict in reviews:
        print(f"  {date}  {verdict.reasons[0]}")
    print(
        f"{name}: {len(reviews)} of {len(days)} days need review ({len(reviews) / len(days):.1%})"
    )


def main() -> None:
    table = flights()
    month, day = pc.field("month"), pc.field("day")
    days = {date: table.filter((month == date.month) & (day == date.day)) for date in YEAR}
    report("flights", days, Options(ignore=("year", "month", "day"), timezone="America/New_York"))
    for shape, rows in [("payments", 2000), ("kddcup", 2000)]:
        days = {d: pa.concat_tables(generate(shape, rows, d.toordinal(), 0)) for d in YEAR[:180]}
        report(f"stationary {shape}", days, Options())


if __name__ == "__main__":
    main()
