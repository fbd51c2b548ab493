"""From signals to incidents: one cause is one incident, led by the simplest statement of it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from avf.table.chunks import Chunk
from avf_pipeline.monitor.measures import Profiles, usual_hours
from avf_pipeline.monitor.profile.cells import Cells, Clock
from avf_pipeline.monitor.profile.columns import ColumnProfile
from avf_pipeline.monitor.profile.segments import Grouping, by_one_column
from avf_pipeline.monitor.selection import Selection
from avf_pipeline.monitor.series import Member, Signal

# A signal may explain those that come after it.
ORDER = """
    stale stale_values duplicates absent swap rejected missing placeholder time_shift outside zero
    negative positive shape odd_shape commonest unit unchanged repeated_ids returning_ids
    vanished missing_hours entity_gone volume drift level precision whole length
    entity_twice entity_empty entity_change highest lowest new_values value added finding
""".split()  # noqa: SIM905
LOSSES = ("vanished", "missing_hours", "entity_gone", "volume")
OF_THE_MIX = {"level", "length", "precision", "whole", "value", "new_values", "commonest", "drift"}
"""Measures that move when other rows than usual arrive, with nothing wrong in the rows."""
FEW_ENTITIES = 3
SIMPLER = 1.15
"""A narrower segment is named only if it weighs this much more."""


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


@dataclass(frozen=True)
class Today:
    profiles: Profiles
    sample: Chunk
    clock: Clock
    sensitive: tuple[str, ...]

    @cached_property
    def groupings(self) -> list[Grouping]:
        names = [name for name in self.profiles.today.columns if name not in self.sensitive]
        return by_one_column([Cells(self.sample, name, self.clock) for name in names])


def find_incidents(signals: list[Signal], today: Today) -> list[Incident]:
    """Also those that do not alarm, such as an earlier change of level, as they explain others."""
    signals = [*_swaps(signals, today.profiles), *_time_shifts(signals, today.profiles)]
    candidates = [_incident(signal, today) for signal in _best_segments(signals)]
    names = list(today.profiles.today.columns)
    candidates.sort(
        key=lambda one: (
            _rank(one, candidates, today),
            -round(np.log(one.signal.weight + 1) * 8),
            names.index(one.columns[0]) if one.columns and one.columns[0] in names else -1,
        )
    )
    incidents: list[Incident] = []
    for candidate in candidates:
        cause = next((known for known in incidents if _explains(known, candidate)), None)
        if cause is None:
            incidents.append(candidate)
        elif _is_the_same_in_another_column(cause, candidate):
            cause.columns += [name for name in candidate.columns if name not in cause.columns]
        else:
            cause.symptoms.append(candidate)
    return sorted(incidents, key=lambda one: ORDER.index(one.signal.measure))


def _best_segments(signals: list[Signal]) -> list[Signal]:
    best: dict[tuple, Signal] = {}
    for signal in sorted(signals, key=lambda s: -s.weight / SIMPLER ** len(s.member.segment)):
        measure = {"unit": "level"}.get(signal.measure, signal.measure)
        best.setdefault(
            (measure, signal.column, signal.member.value, signal.sign, signal.start), signal
        )
    return list(best.values())


def _incident(signal: Signal, today: Today) -> Incident:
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
        case "new_values" if today.profiles.today.columns[str(name)].lists_all_values:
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


def _rank(incident: Incident, others: list[Incident], today: Today) -> float:
    signal = incident.signal
    rank: float = ORDER.index(signal.measure)
    if (
        signal.measure in ("entity_twice", "entity_empty", "entity_change")
        and signal.details["count"] <= FEW_ENTITIES
    ):
        return ORDER.index("stale_values") + 0.5
    if signal.measure in LOSSES:
        # Whichever accounts for most of the lost rows. The bare count says least.
        lost = _lost_rows(signal, today) * (
            0.4 if signal.measure == "volume" else 1 + (rank == ORDER.index("vanished")) / 5
        )
        return ORDER.index("vanished") + 1 / (2 + max(lost, 0))
    if incident.mask is not None and incident.has_test:
        # Some negative numbers are -1, which is no reason to call the fault a placeholder.
        for other in others:
            if (
                other.has_test
                and other.columns == incident.columns
                and other.signal.fault
                and other.mask is not None
            ):
                wider = (
                    _excess(other) > 1.5 * _excess(incident)
                    and _share_in(incident.mask, other.mask) > 0.9
                )
                rank = (
                    max(rank, ORDER.index(other.signal.measure) + 0.5)
                    if wider and other.signal.measure in ORDER[: ORDER.index("unit")]
                    else rank
                )
    return rank


def _excess(incident: Incident) -> float:
    assert incident.mask is not None
    signal = incident.signal
    return incident.mask.sum() * (1 - signal.expected / max(signal.today, 1e-9))


def _lost_rows(signal: Signal, today: Today) -> float:
    if signal.measure == "missing_hours":
        share = min(signal.today - signal.expected, 0.99)
        return today.profiles.today.rows * share / (1 - share)
    return signal.details.get("count") or signal.expected - signal.today


def _explains(cause: Incident, other: Incident) -> bool:
    first, second = cause.signal, other.signal
    together = first.start == second.start
    of_the_mix = second.measure in OF_THE_MIX or second.measure in LOSSES
    if first.measure in ("stale", "stale_values"):
        return together
    if first.measure == "duplicates":
        return together and (of_the_mix or second.measure in ("repeated_ids", "entity_twice"))
    if first.measure == "entity_twice":
        return together and second.measure in ("duplicates", "repeated_ids", "volume")
    if first.measure in LOSSES and together and of_the_mix:
        return True
    if first.measure == "drift" and second.column == first.column:
        return second.measure in OF_THE_MIX and (
            second.measure != "level" or first.start <= second.start
        )
    if not together:
        return False
    overlap = 1.0
    if cause.mask is not None and other.mask is not None:
        overlap = _share_in(other.mask, cause.mask)
    if set(other.columns) & set(cause.columns):
        apart = cause.has_test and other.has_test and second.fault and overlap < 0.3
        return not apart or first.measure == second.measure or second.measure in OF_THE_MIX
    segment = dict(second.member.segment)
    if segment.keys() & set(cause.columns) and first.fault:
        return True
    if cause.mask is not None and other.mask is not None:
        return overlap >= 0.7 and (
            first.measure == second.measure or _share_in(cause.mask, other.mask) >= 0.5
        )
    return first.measure == second.measure and _is_the_same_in_another_column(cause, other)


def _is_the_same_in_another_column(cause: Incident, other: Incident) -> bool:
    first, second = cause.signal, other.signal
    if (
        first.measure != second.measure
        or first.column == second.column
        or first.measure in (*LOSSES, "value")
    ):
        return False
    if cause.mask is not None and other.mask is not None and cause.has_test:
        return min(_share_in(other.mask, cause.mask), _share_in(cause.mask, other.mask)) >= 0.8
    if first.measure in ("level", "unit", "drift"):
        moves = [np.log(signal.today / signal.expected) for signal in (first, second)]
        return first.member.segment == second.member.segment and abs(
            moves[0] - moves[1]
        ) < 0.2 * abs(moves[0])
    return first.measure in ("absent", "added", "time_shift", "unchanged")


def _share_in(rows: np.ndarray, others: np.ndarray) -> float:
    return float((rows & others).sum() / max(1, rows.sum()))


def _swaps(signals: list[Signal], profiles: Profiles) -> list[Signal]:
    """Two columns that each look as the other used to."""
    strongest: dict[str, Signal] = {}
    for signal in sorted(signals, key=lambda signal: (signal.start, -signal.score)):
        if signal.column in profiles.today.columns and not signal.member.segment:
            strongest.setdefault(str(signal.column), signal)
    swaps = []
    for name, signal in list(strongest.items())[:20]:
        before, now = profiles.days[signal.start - 1].columns, profiles.today.columns
        for other in before.keys() & now.keys() - {name} if name in before else ():
            apart = _distance(now[name], before[name]) + _distance(now[other], before[other])
            crossed = _distance(now[name], before[other]) + _distance(now[other], before[name])
            if crossed < 0.4 * apart:
                columns = [each for each in now if each in (name, other)]
                swaps.append(
                    (
                        crossed / apart,
                        replace(
                            signal,
                            measure="swap",
                            column=columns[0],
                            fault=True,
                            member=Member(),
                            details={"columns": columns, "shown": signal},
                        ),
                    )
                )
    return [
        swap for _, swap in sorted(swaps, key=lambda pair: (pair[0], pair[1].details["columns"]))
    ]


def _distance(one: ColumnProfile, other: ColumnProfile) -> float:
    """From 0, for columns that look alike, to about 3."""
    if one.kind != other.kind:
        return 3

    def unlike(first: dict[str, int], second: dict[str, int]) -> float:
        totals = [max(1, sum(counts.values())) for counts in (first, second)]
        return 1 - sum(
            min(n / totals[0], second.get(key, 0) / totals[1]) for key, n in first.items()
        )

    means = [
        float(column.sums["mean"][0]) if "mean" in column.sums else 0 for column in (one, other)
    ]
    size = min(2, abs(means[0] - means[1]))
    return (
        size
        + unlike(one.shapes, other.shapes) / 2
        + unlike(one.values, other.values) * (one.kind == "text")
    )


def _time_shifts(signals: list[Signal], profiles: Profiles) -> Iterator[Signal]:
    """The mean time also moves with missing hours or one large batch. A shift moves every hour."""
    for signal in signals:
        if signal.measure != "clock":
            yield signal
            continue
        columns = profiles.column(str(signal.column))
        usual, hours = (
            usual_hours(columns[: signal.start + 1]),
            profiles.today.columns[str(signal.column)].hours,
        )
        assert usual is not None and hours is not None
        # By the root of each hour's share, so that one crowded hour does not decide.
        usual, now = (np.sqrt(each / each.sum()) for each in (usual, hours))
        by = round(signal.today - signal.expected)
        shifted = min(
            np.linalg.norm(np.roll(usual, by + near) - now) for near in (-1, 0, 1) if by + near
        )
        spills = any(s.measure == "outside" and s.column == signal.column for s in signals)
        if spills or signal.member.segment or shifted < 0.6 * np.linalg.norm(usual - now):
            yield replace(signal, measure="time_shift")
