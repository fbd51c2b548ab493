"""The report's charts, as inline SVG. Leather lays them out, and charts.css colours them."""

import datetime
import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

import leather
from markupsafe import Markup

from avf.results import DayStats, Distribution, Metrics, Usual
from avf.table.values import counted, share_text
from avf_pipeline.report.wording import figure, short_date

WIDTH = 480
FLOOR = 0.4
"""The height, in decades, of a single row on a log scale."""
leather.theme.margin = 0.02
leather.theme.background_color = "none"
leather.theme.tick_font_char_height = 8


class Box(NamedTuple):
    right: float
    top: float
    left: float
    bottom: float
    style: str
    title: str


class _Boxes(leather.Shape):
    """Columns and bands on two linear scales, each with a tooltip."""

    def validate_series(self, series: leather.Series) -> None:
        pass

    def to_svg(self, width: float, height: float, x: Any, y: Any, series: Any, _: Any) -> Element:
        group = Element("g")
        for box in (datum.row for datum in series.data()):
            left, right = (x.project(edge, 0, width) for edge in (box.left, box.right))
            top, bottom = (y.project(edge, height, 0) for edge in (box.top, box.bottom))
            # A box keeps a sliver of height, so that a day with few rows or none is still there.
            top = min(top, bottom - 2)
            place = {"x": left, "y": top, "width": right - left, "height": bottom - top}
            rect = SubElement(group, "rect", {key: f"{at:.1f}" for key, at in place.items()})
            rect.set("class", box.style)
            SubElement(rect, "title").text = box.title
        return group


class _Span(leather.Scale):
    """A scale that ends where the data does, not at the next round number."""

    def __init__(self, low: float, high: float) -> None:
        self.low, self.high = low, high

    def contains(self, value: float) -> bool:
        return True

    def project(self, value: float, start: float, end: float) -> float:
        return start + (end - start) * (float(value) - self.low) / (self.high - self.low)

    def ticks(self) -> list[float]:
        least = (self.high - self.low) / 7
        power = 10 ** math.floor(math.log10(least))
        step = next(power * times for times in (1, 2, 5, 10, 20) if power * times >= least)
        return [
            at * step for at in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        ]


def trend(
    days: Sequence[DayStats], measure: str, usual: Usual | None, label: str, dated: bool = True
) -> Markup:
    """One column a day, in calendar position, over the usual range. The last is the scored day."""
    places = [datetime.date.fromisoformat(day.date).toordinal() for day in days]
    values = [getattr(day, measure) for day in days]
    step = min((later - earlier for earlier, later in pairwise(places)), default=1)
    span = _Span(min(places[0], places[-1] - 13 * step) - step / 2, places[-1] + step)
    boxes = []
    if usual:
        boxes.append(Box(span.high, usual.high, span.low, usual.low, "band", "The usual range"))
    for day, place, value in zip(days, places, values, strict=True):
        title = f"{short_date(day.date)}: {counted(value, 'row')}"
        style = "today" if day is days[-1] else "usual"
        boxes.append(Box(place + 0.38 * step, value, place - 0.38 * step, 0, style, title))

    chart = _boxes(boxes, span)
    every = step * (7 * math.ceil((span.high - span.low) / step / 42) if step == 1 else 3)
    ticks = range(places[-1], math.floor(span.low), -every)
    dates = {at: short_date(str(datetime.date.fromordinal(at))) if dated else "" for at in ticks}
    chart.add_x_axis(ticks, _labels(dates.__getitem__))
    top = _round_up(max(box.top for box in boxes))
    chart.set_y_scale(_Span(0, top))
    chart.add_y_axis([0, top], _labels(lambda at: _compact(at).rjust(4)))
    return _svg(chart, 96, label, crop=0 if dated else 16)


def scores(distribution: Distribution) -> Markup:
    """A histogram on a log scale, where the few low scores can be seen beside the many."""
    threshold = distribution.threshold
    bins = zip(pairwise(distribution.edges), distribution.counts, strict=True)
    filled = [(left, right, count) for (left, right), count in bins if count]
    ends = [threshold, *(edge for left, right, _ in filled for edge in (left, right))]
    low, high = min(ends), max(ends)
    margin = (high - low) / 40 or max(abs(low) / 20, 1)
    span = _Span(low - margin, high + margin)
    decades = math.log10(max(*distribution.counts, 10))
    boxes = [Box(threshold, decades + FLOOR, span.low, 0, "zone", "Below the threshold")]
    for left, right, count in filled:
        title = f"{figure(left)} to {figure(right)}: {counted(count, 'row')}"
        style = "bin flagged" if (left + right) / 2 < threshold else "bin usual"
        right = max(right, left + margin / 4)
        boxes.append(Box(right, math.log10(count) + FLOOR, left, 0, style, title))

    chart = _boxes(boxes, span)
    chart.add_x_axis(span.ticks(), _labels(_compact))
    chart.set_y_scale(_Span(0, decades + FLOOR))
    powers = range(0, int(decades) + 1, 1 + int(decades) // 6)
    chart.add_y_axis([p + FLOOR for p in powers], _labels(lambda at: _compact(10 ** int(at))))
    return _svg(chart, 190, f"Histogram of scores; the threshold is {figure(threshold)}")


def precision_recall(metrics: Metrics) -> Markup:
    chart = leather.Chart()
    chart.add_line(sorted(metrics.precision_recall, key=lambda point: point[0]))
    chart.set_x_scale(_Span(0, 1.03))
    chart.set_y_scale(_Span(0, 1))
    quarters = [0, 0.25, 0.5, 0.75, 1]
    chart.add_x_axis(quarters, _labels(share_text))
    chart.add_y_axis(quarters, _labels(share_text))
    return _svg(chart, 190, "Precision against recall")


def _boxes(boxes: list[Box], span: _Span) -> leather.Chart:
    chart = leather.Chart()
    chart.add_series(leather.Series(boxes), _Boxes())
    chart.set_x_scale(span)
    return chart


def _svg(chart: leather.Chart, height: int, label: str, crop: int = 0) -> Markup:
    svg = Element("svg", {"class": "chart", "role": "img", "aria-label": label})
    svg.set("viewBox", f"0 0 {WIDTH} {height - crop}")
    svg.append(chart.to_svg_group(WIDTH, height))
    return Markup(tostring(svg, encoding="unicode"))


def _labels(text: Callable[[Any], str]) -> Callable[[Any, int, int], str]:
    return lambda value, _index, _count: text(value)


def _round_up(value: float) -> float:
    power = 10 ** int(math.log10(max(value, 1)))
    tops = (power * times for times in (1, 1.5, 2, 3, 4, 5, 6, 8, 10))
    return next(top for top in tops if top >= max(value, 5))


def _compact(value: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:.6g}{suffix}"
    return f"{value:.6g}"
