"""A signal with its rows among today's, and the segment that they lie in."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from avf.options import Options
from avf.table.chunks import Chunk
from avf_pipeline.monitor.profile.cells import Cells, Clock
from avf_pipeline.monitor.profile.segments import Grouping, by_one_column, splits_rows
from avf_pipeline.monitor.profiles import Profiles
from avf_pipeline.monitor.selection import Selection
from avf_pipeline.monitor.series import Signal


@dataclass
class Incident:
    signal: Signal
    selection: Selection | None
    mask: np.ndarray | None
    """The selected rows of the sample."""
    columns: list[str]
    symptoms: list["Incident"] = field(default_factory=list)

    @property
    def has_test(self) -> bool:
        return bool(self.selection and self.selection.test)

    @property
    def excess(self) -> float:
        """Its sampled rows, less as many as are usual."""
        assert self.mask is not None
        signal = self.signal
        is_share = signal.unit == "share" and signal.today > signal.expected
        return self.mask.sum() * (1 - signal.expected / signal.today if is_share else 1)


@dataclass(frozen=True)
class Today:
    profiles: Profiles
    sample: Chunk
    clock: Clock
    options: Options

    @property
    def sensitive(self) -> tuple[str, ...]:
        return self.options.sensitive

    @cached_property
    def groupings(self) -> list[Grouping]:
        names = [name for name in self.profiles.today.columns if splits_rows(name, self.options)]
        return by_one_column([Cells(self.sample, name, self.clock) for name in names])


def share_in(incident: Incident, other: Incident) -> float:
    """The share of an incident's sampled rows that the other has too."""
    assert incident.mask is not None and other.mask is not None
    return float((incident.mask & other.mask).sum() / max(1, incident.mask.sum()))


def incident_of(signal: Signal, today: Today) -> Incident:
    selection = _selection(signal, today)
    if (
        selection
        and selection.test
        and signal.unit == "share"
        and signal.column not in today.sensitive
    ):
        selection = selection.narrowed(today.sample, today.clock, today.groupings, signal.expected)
    mask = selection.mask(today.sample, today.clock) if selection else None
    columns = signal.details.get("columns") or [signal.column] * bool(signal.column)
    return Incident(signal, selection, mask, list(columns))


def _selection(signal: Signal, today: Today) -> Selection | None:
    name, (segment, value) = signal.column, (signal.member.segment, signal.member.value)
    within = Selection(name, segment=segment)
    match signal.measure:
        case "missing" | "placeholder" | "zero" | "negative" | "positive" | "outside":
            return replace(within, test=signal.measure)
        case "whole":
            return replace(within, test="whole" if signal.sign > 0 else "fractional")
        case "shape" | "precision":
            return replace(within, test="has_shape", argument=value)
        case "odd_shape":
            column = today.profiles.today.columns[str(name)]
            if column.kind != "text":
                return replace(within, test="stray")
            return replace(within, test="has_other_shape", argument=next(iter(column.shapes)))
        case "commonest":
            cells = Cells(today.sample, str(name), today.clock)
            held = cells.levels.codes[within.population(today.sample, today.clock) & cells.present]
            commonest = cells.levels.text[int(np.bincount(held).argmax())].as_py()
            return replace(within, test="has_value", argument=commonest)
        case "value" if signal.sign > 0:
            return replace(within, test="has_value", argument=value)
        case "new_values":
            days = today.profiles.column(str(name))[: signal.start]
            known = sorted({value for day in days if day for value in day.values})
            return replace(within, test="has_other_value", argument=known)
        case "highest" | "lowest":
            edge = signal.usual[signal.measure == "highest"]
            beyond = signal.today - edge
            cut = edge + np.sign(beyond) * min(abs(beyond) / 2, max(abs(edge), abs(beyond) / 1e3))
            return replace(within, test="above" if beyond > 0 else "below", argument=float(cut))
    if "rows" in signal.details and signal.measure != "entity_gone":
        return Selection(name, row_numbers=np.sort(signal.details["rows"]))
    return within if segment else None
