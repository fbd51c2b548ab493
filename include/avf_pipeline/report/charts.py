"""The layout of the report's charts. chart.html draws them, and charts.css colours them.

Positions are percentages of the plot, so a chart fills any width and its text keeps its size.
"""

import datetime
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from avf.results import Distribution, Metrics
from avf.table.values import counted, share_text
from avf_pipeline.report.wording import figure, short_date

LEAST_DAYS = 14
LEAST_HEIGHT = 1.5
"""A box keeps a sliver of height, so that a day with few rows or none is still there."""
FLOOR = 0.4
"""The height, in decades, of a single row on a log scale."""


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    style: str
    title: str


class Scale(NamedTuple):
    low: float
    high: float

    def percent(self, value: float) -> float:
        return 100 * (value - self.low) / (self.high - self.low)

    def ticks(self) -> list[float]:
        """A few round numbers within the scale."""
        least = (self.high - self.low) / 7
        power = 10 ** math.floor(math.log10(least))
        step = next(power * times for times in (1, 2, 5, 10, 20) if power * times >= least)
        first, last = math.ceil(self.low / step), math.floor(self.high / step)
        return [at * step for at in range(first, last + 1)]


@dataclass
class Chart:
    label: str
    x: Scale
    y: Scale
    x_ticks: dict[float, str]
    y_ticks: dict[float, str]
    boxes: list[Box] = field(default_factory=list)
    line: list[tuple[float, float]] = field(default_factory=list)

    def add_box(
        self, across: tuple[float, float], up: tuple[float, float], style: str, title: str
    ) -> None:
        left, right = map(self.x.percent, across)
        bottom, top = sorted(map(self.y.percent, up))
        height = max(top - bottom, LEAST_HEIGHT)
        y = max(0, 100 - bottom - height)
        self.boxes.append(Box(left, y, right - left, height, style, title))


def by_day(
    values: Mapping[str, float],
    label: str,
    text: Callable[[float], str],
    usual: tuple[float, float] | None = None,
    since: str | None = None,
    from_zero: bool = True,
) -> Chart:
    """One column a day, in calendar position, over the usual range.

    The days from `since` on are coloured as an alarm's. Without it, the last day stands out.
    """
    days = {date: datetime.date.fromisoformat(date).toordinal() for date in sorted(values)}
    numbers = list(days.values())
    step = min((later - earlier for earlier, later in pairwise(numbers)), default=1)
    first = min(numbers[0], numbers[-1] - (LEAST_DAYS - 1) * step)
    x = Scale(first - step / 2, numbers[-1] + step / 2)
    every = 7 * math.ceil((x.high - x.low) / 35)
    dates = range(numbers[-1], first - 1, -every)
    x_ticks = {float(at): short_date(str(datetime.date.fromordinal(at))) for at in dates}

    ends = [*values.values(), *(usual or ())]
    low, high = min(ends), max(ends)
    # Columns from zero would all look alike, so each value becomes a mark on a narrower scale.
    narrow = not from_zero and 0 < high - low < min(abs(low), abs(high)) / 4
    if not narrow:
        low, high = min(low, 0), max(high, 0)
    y = Scale(low, high if high > low else low + 1)
    chart = Chart(label, x, y, x_ticks, {end: text(end) for end in (low, high)})
    if usual:
        chart.add_box(x, usual, "band", "The usual range")
    for date, at in days.items():
        value, marked = values[date], date >= since if since else at == numbers[-1]
        style = ("flagged" if since else "today") if marked else "usual"
        up = (value, value) if narrow else (0, value)
        title = f"{short_date(date)}: {text(value)}"
        chart.add_box((at - 0.38 * step, at + 0.38 * step), up, style + " mark" * narrow, title)
    return chart


def by_hour(hours: Mapping[int, tuple[int, int]]) -> Chart:
    """For each hour, an alarm's rows in front of all the rows of that hour."""
    first, last = min(hours), max(hours)
    most = max(of for _, of in hours.values()) or 1
    x_ticks = {float(hour): f"{hour:02}:00" for hour in range(first, last + 1) if hour % 6 == 0}
    x, y_ticks = Scale(first - 0.5, last + 0.5), {0.0: "0", most: f"{most:,}"}
    chart = Chart("The alarm's rows by hour", x, Scale(0, most), x_ticks, y_ticks)
    for hour, (held, of) in hours.items():
        across, title = (hour - 0.38, hour + 0.38), f"{hour:02}:00: {held:,} of {counted(of)}"
        chart.add_box(across, (0, of), "usual", title)
        if held:
            chart.add_box(across, (0, held), "flagged", title)
    return chart


def scores(distribution: Distribution) -> Chart:
    """A histogram on a log scale, where the few low scores can be seen beside the many."""
    threshold = distribution.threshold
    bins = zip(pairwise(distribution.edges), distribution.counts, strict=True)
    filled = [(left, right, count) for (left, right), count in bins if count]
    ends = [threshold, *(edge for left, right, _ in filled for edge in (left, right))]
    low, high = min(ends), max(ends)
    margin = max((high - low) / 40, abs(low) / 1e9) if high - low > 1e-9 else max(abs(low) / 20, 1)
    x = Scale(low - margin, high + margin)
    decades = math.log10(max(*distribution.counts, 10))
    y = Scale(0, decades + FLOOR)
    powers = range(0, int(decades) + 1, 1 + int(decades) // 6)
    chart = Chart(
        f"Histogram of scores; the threshold is {figure(threshold)}",
        x,
        y,
        {at: _compact(at) for at in x.ticks()},
        {power + FLOOR: _compact(10**power) for power in powers},
    )
    chart.add_box((x.low, threshold), y, "zone", "Below the threshold")
    for left, right, count in filled:
        title = f"{figure(left)} to {figure(right)}: {counted(count)}"
        style = "bin flagged" if (left + right) / 2 < threshold else "bin usual"
        across = (left, max(right, left + margin / 4))
        chart.add_box(across, (0, math.log10(count) + FLOOR), style, title)
    return chart


def precision_recall(metrics: Metrics) -> Chart:
    quarters = {at / 4: share_text(at / 4) for at in range(5)}
    line = sorted(metrics.precision_recall, key=lambda point: point[0])
    return Chart("Precision against recall", Scale(0, 1), Scale(0, 1), quarters, quarters, [], line)


def _compact(value: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:.6g}{suffix}"
    return f"{value:.6g}"
