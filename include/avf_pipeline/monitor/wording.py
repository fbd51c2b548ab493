"""An incident in words: today's figure and the usual one, in the same unit."""

from dataclasses import dataclass

import numpy as np

from avf.counting.reasons import shortened
from avf.results import MASK
from avf.table.values import counted, number_text, share_text
from avf_pipeline.monitor.incident import Incident, Today
from avf_pipeline.monitor.measures import empty_hours, usual_hours
from avf_pipeline.monitor.profile.cells import NUMBER_SHAPES, STRAY, Cells
from avf_pipeline.monitor.profile.segments import Segment
from avf_pipeline.monitor.snapshot.changes import usual_change

KINDS = {
    "stale_values": "stale",
    "unchanged": "stale",
    "returning_ids": "repeated_ids",
    "fresh_values": "new_values",
    "absent": "columns",
    "added": "columns",
    "outside": "outside_day",
    "negative": "sign",
    "positive": "sign",
    "shape": "format",
    "odd_shape": "format",
    "length": "format",
    "whole": "precision",
    "commonest": "stuck",
    "highest": "extreme",
    "lowest": "extreme",
    "value": "mix",
    **dict.fromkeys(["entity_gone", "entity_twice", "entity_empty", "entity_change"], "entity"),
}
"""An alarm's kind, where it is not the name of its measure."""
MEASURES = {
    "volume": "rows received",
    "rejected": "share of rows rejected",
    "duplicates": "share of duplicated rows",
    "stale": "share of rows that the day before had",
    "stale_values": "share of rows that the day before had",
    "missing_hours": "share of a usual day's rows in hours that are empty",
    "vanished": "rows with {column} = {value}",
    "absent": "whether {column} is absent",
    "added": "whether {column} is there",
    "commonest": "share of the commonest value of {column}",
    "value": "share of {column} = {value}",
    "shape": "share of {column} in that format",
    "precision": "share of {column} with that precision",
    "odd_shape": "share of {column} in another format",
    "whole": "share of whole numbers in {column}",
    "outside": "share of {column} outside the day",
    "new_values": "share of new values in {column}",
    "fresh_values": "share of the values of {column} that the day before lacked",
    "repeated_ids": "share of {column} repeated",
    "returning_ids": "share of {column} that the day before had",
    "length": "typical length of {column}",
    "entity_gone": "entities gone",
    "entity_twice": "entities repeated",
    "entity_empty": "entities without {column}",
    "entity_change": "daily change in {column}",
    **dict.fromkeys(["level", "unit", "drift"], "typical size of {column}"),
    "time_shift": "mean hour of {column}",
    **dict.fromkeys(["highest", "lowest"], "{measure} {column}"),
}


@dataclass(frozen=True)
class Words:
    incident: Incident
    today: Today
    rows: int | None = None
    of: int | None = None
    """Counted over all of the day's rows. Without them, the profile's share is given."""

    @property
    def kind(self) -> str:
        return KINDS.get(self.incident.signal.measure, self.incident.signal.measure)

    @property
    def segment(self) -> Segment:
        incident = self.incident
        entities = incident.signal.details.get("entities", [])
        found = incident.selection.segment if incident.selection else ()
        return entities[0] if len(entities) == 1 else found

    @property
    def id(self) -> str:
        signal = self.incident.signal
        value = f"={signal.member.value}" if self.kind in ("mix", "vanished") else ""
        where = ",".join(f"{name}={value}" for name, value in self.segment)
        subject = "+".join(self.incident.columns) if self.kind == "swap" else signal.column
        return self.kind + f":{subject}{value}" * bool(subject) + f"[{where}]" * bool(where)

    @property
    def measure(self) -> str:
        signal = self.incident.signal
        signal = signal.details.get("shown", signal)
        value = MASK if signal.column in self.today.sensitive else signal.member.value
        template = MEASURES.get(signal.measure, "share of {column} {measure}")
        segment = (
            signal.details["entities"][0] if "values" in signal.details else signal.member.segment
        )
        return template.format(column=signal.column, measure=signal.measure, value=value) + _where(
            segment
        )

    def sentence(self) -> str:
        signal, columns = self.incident.signal, self.incident.columns
        if signal.measure == "swap":
            return " and ".join(columns) + " look swapped: each holds what the other usually does"
        if signal.measure in ("absent", "added"):
            verb = "is" if len(columns) == 1 else "are"
            state = "gone" if signal.measure == "absent" else "new"
            return f"The columns changed: {_listed(columns)} {verb} {state}"
        if "entities" in signal.details:
            return self._of_entities()
        text = self._of_the_load() or self._of_a_level() or f"{self._state()} in {self._extent()}"
        return f"{text} (also {_listed(columns[1:])})" if columns[1:] else text

    def _of_the_load(self) -> str | None:
        signal, name = self.incident.signal, self.incident.signal.column
        today, usual = signal.today, signal.expected
        match signal.measure:
            case "volume":
                more = f"{abs(today / usual - 1):.0%} {'more' if today > usual else 'fewer'}"
                return (
                    f"{counted(int(today))} received, {more} than expected; "
                    f"usually {_span(signal.usual)}"
                )
            case "stale" | "stale_values":
                dates = " but for their dates" * (signal.measure == "stale_values")
                return (
                    f"Not refreshed: {share_text(today)} of rows are the same as the day "
                    f"before's{dates}; usually {share_text(usual)}"
                )
            case "rejected":
                day = self.today.profiles.today
                return (
                    f"{day.rejected:,} of {counted(day.rows + day.rejected)} were rejected as "
                    f"unreadable ({share_text(today)}); usually {share_text(usual)}"
                )
            case "missing_hours":
                return (
                    f"Hours are missing: {name} has no rows {self._empty_hours()}, which usually "
                    f"hold {share_text(today)} of the day's"
                )
            case "vanished":
                day = self.today.profiles.today
                left = f"only {counted(round(today))}" if today else "no rows"
                left = left if day.sizes[0] == day.rows else "next to no rows"
                value = self._value(signal.member.value)
                return f"{name} = {value} has vanished: {left}; usually {_span(signal.usual)}"
        return None

    def _of_a_level(self) -> str | None:
        signal, name = self.incident.signal, self.incident.signal.column
        today, usual, where = signal.today, signal.expected, _where(self.segment)
        figures = f": a typical one is {_figure(today)}; usually {_figure(usual)}"
        if name in self.today.sensitive:
            figures = ""
        match signal.measure:
            case "level":
                return f"{name} is {_ratio(today / usual)}{where}{figures}"
            case "unit":
                return f"{name} is {_ratio(today / usual)}{where}, as if in another unit{figures}"
            case "drift":
                way = "up" if today > usual else "down"
                return f"{name} is drifting {way}, and is now {_ratio(today / usual)}{figures}"
            case "length":
                return f"{name} has another format{where}, of another length{figures}"
            case "time_shift":
                shift = f"{abs(today - usual):.1f} hours {'later' if today > usual else 'earlier'}"
                means = f"its mean time is {_clock(today)}; usually {_clock(usual)}"
                return f"{name} is shifted {shift}{where}: {means}"
            case "highest" | "lowest":
                rows = f", with {counted(self.rows)} far out" if self.rows else ""
                ends = " to ".join(dict.fromkeys(map(number_text, signal.usual)))
                return (
                    f"{name} reaches {number_text(today)}{rows}; "
                    f"its {signal.measure} is usually {ends}"
                )
        return None

    def _state(self) -> str:
        """What is true of the rows that a share counts."""
        signal, selection = self.incident.signal, self.incident.selection
        name, argument = signal.column, selection.argument if selection else signal.member.value
        match signal.measure:
            case "duplicates":
                return "Duplicated rows: an earlier row is repeated"
            case "unchanged":
                return f"Not refreshed: {name} is unchanged from the day before"
            case "repeated_ids":
                return f"{name} is a duplicate of an earlier row's"
            case "returning_ids":
                return f"{name} is a duplicate of one from the day before"
            case "placeholder":
                return f"{name} is a placeholder, {self._example()},"
            case "outside":
                return f"{name} is outside the day, as in {self._example()},"
            case "shape" if argument == STRAY:
                return f"{name} is unreadable, as in {self._example()},"
            case "shape" | "odd_shape":
                return f"{name} has another format, as in {self._example()},"
            case "precision":
                return f"{name} has another precision, {_precision(str(argument))},"
            case "whole":
                precision = "a whole number" if signal.sign > 0 else "with decimals"
                return f"{name} has another precision, {precision},"
            case "commonest":
                return f"{name} is stuck at {self._value(argument)}"
            case "value":
                return f"{name} is {self._value(argument)}"
            case "new_values":
                return f"{name} has a new value, such as {self._example()},"
            case "fresh_values":
                return f"{name} has a value that the day before lacked"
        return f"{name} is {signal.measure}"

    def _extent(self) -> str:
        signal, where = self.incident.signal, _where(self.segment)
        today, usual = signal.today, signal.expected
        if signal.measure == "whole" and signal.sign < 0:
            today, usual = 1 - today, 1 - usual
        usually, measured = f"usually {share_text(usual)}", _where(signal.member.segment)
        if not (self.rows and self.of):
            return f"{share_text(today)} of rows{measured}; {usually}"
        if where != measured:
            usually += f" of all rows{measured}"
        if self.rows == self.of:
            return f"all {counted(self.of)}{where}; {usually}"
        share = share_text(self.rows / self.of)
        return f"{self.rows:,} of {counted(self.of)}{where} ({share}); {usually}"

    def _of_entities(self) -> str:
        signal = self.incident.signal
        entities = signal.details["entities"]
        where, rest = _where(entities[0]), signal.details["count"] - len(entities)
        others = [" ".join(shortened(value) for _, value in each) for each in entities[1:]]
        also = f" (also {', '.join(others)}{f' and {rest:,} more' * bool(rest)})" * bool(others)
        if signal.measure == "entity_change":
            return change_text(str(signal.column), signal.details["values"], entities[0]) + also
        usually = f"usually {counted(round(signal.expected))} a day"
        match signal.measure:
            case "entity_gone":
                return f"The row{where} is gone{also}; {usually}"
            case "entity_twice":
                return f"The row{where} is repeated{also}; {usually}"
        return f"{signal.column} is missing{where}{also}; {usually}"

    def _value(self, value: object) -> str:
        return (
            MASK if self.incident.signal.column in self.today.sensitive else shortened(str(value))
        )

    def _example(self) -> str:
        """The commonest of the selected values, and of those the first in the alphabet."""
        incident, sample = self.incident, self.today.sample
        assert incident.mask is not None
        cells = Cells(sample, str(incident.signal.column), self.today.clock)
        texts = [text for text in cells.shown(np.flatnonzero(incident.mask)[:2000]) if text]
        values, counts = np.unique(texts or [""], return_counts=True)
        return self._value(values[counts.argmax()])

    def _empty_hours(self) -> str:
        name = str(self.incident.signal.column)
        columns = self.today.profiles.column(name)
        usual, hours = usual_hours(columns), self.today.profiles.today.columns[name].hours
        assert usual is not None and hours is not None
        empty = np.flatnonzero(empty_hours(hours, usual))
        gap = max(
            np.split(empty, np.flatnonzero(np.diff(empty) > 1) + 1),
            key=lambda run: usual[run].sum(),
        )
        gap = gap[usual[gap] > 0]
        return f"from {gap[0]:02}:00 to {gap[-1]:02}:59"


def change_text(name: str, values: np.ndarray, entity: Segment) -> str:
    """`values` are one entity's, by day."""
    step, usual = values[-1] - values[-2], usual_change(values)
    text = f"{name} changed by {_signed(step)} to {number_text(values[-1])}{_where(entity)}"
    return (
        f"{text}; usually by {' to '.join(dict.fromkeys(map(_signed, usual)))}" if usual else text
    )


def _ratio(ratio: float) -> str:
    if 0.5 < ratio < 2:
        return f"{abs(ratio - 1):.0%} {'higher' if ratio > 1 else 'lower'}"
    return f"{_figure(ratio)} times its usual size"


def _where(segment: Segment) -> str:
    conditions = " and ".join(f"{name} = {shortened(value)}" for name, value in segment)
    return f" where {conditions}" if segment else ""


def _listed(names: list[str]) -> str:
    return ", ".join(names[:10]) + (f" and {len(names) - 10:,} more" if len(names) > 10 else "")


def _span(usual: tuple[float, float]) -> str:
    return " to ".join(dict.fromkeys(f"{round(end):,}" for end in usual))


def _figure(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"


def _signed(number: float) -> str:
    return ("+" if number > 0 else "") + _figure(number)


def _clock(hours: float) -> str:
    days, minutes = divmod(round(hours * 60), 24 * 60)
    return f"{minutes // 60:02}:{minutes % 60:02}" + (f" on day {days:+}" if days else "")


def _precision(shape: str) -> str:
    if shape not in NUMBER_SHAPES:
        return shape
    decimals = NUMBER_SHAPES.index(shape)
    more = " or more" * (shape == NUMBER_SHAPES[-1])
    return counted(decimals, "decimal") + more if decimals else "a whole number"
