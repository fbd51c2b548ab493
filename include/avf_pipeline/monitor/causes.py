"""From signals to incidents: one cause is one incident, led by the simplest statement of it."""

import math

from avf_pipeline.monitor.coincidence import basket_column, is_coincidence
from avf_pipeline.monitor.diagnosis import swaps, with_time_shifts
from avf_pipeline.monitor.incident import Incident, Today, incident_of, share_in
from avf_pipeline.monitor.precedence import (
    LOSSES,
    SEVERITY,
    in_order_of_precedence,
    makes_rows_alike,
)
from avf_pipeline.monitor.series import Signal

OF_THE_MIX = {
    *LOSSES,
    *("level", "drift", "length", "precision", "whole"),
    *("value", "new_values", "fresh_values", "commonest"),
}
"""Measures that move when other rows than usual arrive, with nothing wrong in the rows."""
EXPLAINS = {
    "duplicates": {"volume", "repeated_ids", "entity_twice", "commonest", "value"},
    "entity_twice": {"duplicates", "repeated_ids", "volume"},
    **dict.fromkeys(LOSSES, OF_THE_MIX),
    **dict.fromkeys(["stale", "stale_values"], SEVERITY),
}
"""What a fault of the load explains, in any column."""
SAME_FACT = {"whole": "precision", "odd_shape": "shape", "unit": "level", "commonest": "value"}
LEVELS = ("level", "unit", "drift")
WITHIN, SAME = 0.7, 0.8
"""The overlap at which one signal's rows lie within another's, or are the same rows."""


def find_incidents(signals: list[Signal], today: Today) -> list[Incident]:
    """Also those that do not alarm, such as an earlier change of level, as they explain others."""
    signals = [*swaps(signals, today.profiles), *with_time_shifts(signals, today.profiles)]
    baskets = basket_column(today.profiles)
    candidates = [incident_of(signal, today) for signal in _best_segments(signals)]
    candidates = [one for one in candidates if not is_coincidence(one, today, baskets)]
    incidents: list[Incident] = []
    for candidate in in_order_of_precedence(candidates, today):
        cause = next((known for known in incidents if _explains(known, candidate)), None)
        if cause is None:
            incidents.append(candidate)
        elif _is_the_same_in_another_column(cause, candidate):
            cause.columns += [name for name in candidate.columns if name not in cause.columns]
        elif all(_topic(candidate) != _topic(known) for known in (cause, *cause.symptoms)):
            cause.symptoms.append(candidate)
    return sorted(incidents, key=lambda one: SEVERITY.index(one.signal.measure))


def _best_segments(signals: list[Signal]) -> list[Signal]:
    """Of one measure's signals, that of the segment which holds the cause and least else."""

    def evidence(signal: Signal) -> float:
        # A narrower segment must do clearly better, as the best of many does a little by chance.
        depth = len(signal.member.segment)
        return signal.weight**2 / 1.04**depth - 10 * depth

    best: dict[tuple, Signal] = {}
    for signal in sorted(signals, key=evidence, reverse=True):
        measure = "level" if signal.measure == "unit" else signal.measure
        key = (measure, signal.column, signal.member.value, signal.sign, signal.start)
        best.setdefault(key, signal)
    return list(best.values())


def _explains(cause: Incident, other: Incident) -> bool:
    first, second = cause.signal, other.signal
    both_tested, alike = cause.has_test and other.has_test, first.measure == second.measure
    if first.measure == "drift" and second.column == first.column:
        return second.measure in OF_THE_MIX
    if first.start < second.start and first.measure in LEVELS and second.column == first.column:
        # Day by day, more of a column's values and segments show a move that it made earlier.
        return (
            _move_alike(first, second)
            if second.measure in LEVELS
            else second.measure in OF_THE_MIX - {"commonest"}
        )
    if (
        first.start < second.start
        and first.fault
        and second.column in cause.columns
        and second.measure in OF_THE_MIX
    ):
        return True
    if first.start != second.start:
        # A fault that has lasted may reach a new segment, or a new column, on a later day.
        return first.fault and both_tested and alike and share_in(other, cause) >= WITHIN
    if second.measure in EXPLAINS.get(first.measure, ()) or makes_rows_alike(first, second):
        return True
    if set(other.columns) & set(cause.columns):
        other_rows = both_tested and share_in(other, cause) < 1 - WITHIN
        return alike or second.measure in OF_THE_MIX or not other_rows
    if first.fault and dict(second.member.segment).keys() & set(cause.columns):
        return True
    if cause.mask is not None and other.mask is not None:
        return share_in(other, cause) >= WITHIN and (alike or share_in(cause, other) >= 0.5)
    return _is_the_same_in_another_column(cause, other)


def _is_the_same_in_another_column(cause: Incident, other: Incident) -> bool:
    first, second = cause.signal, other.signal
    if first.measure != second.measure or first.column == second.column:
        return False
    if cause.has_test and first.measure != "value":
        return min(share_in(other, cause), share_in(cause, other)) >= SAME
    if first.measure in LEVELS:
        return first.member == second.member and _move_alike(first, second)
    return first.measure in ("absent", "added", "time_shift", "unchanged")


def _move_alike(*signals: Signal) -> bool:
    first, second = (math.log(signal.today / signal.expected) for signal in signals)
    return math.isclose(first, second, rel_tol=0.25)


def _topic(incident: Incident) -> tuple[str, str | None]:
    measure = incident.signal.measure
    return SAME_FACT.get(measure, measure), incident.signal.column
