"""From signals to incidents: one cause is one incident, led by the simplest statement of it."""

import numpy as np

from avf_pipeline.monitor.coincidence import basket_column, is_coincidence
from avf_pipeline.monitor.diagnosis import swaps, with_time_shifts
from avf_pipeline.monitor.incident import Incident, Today, incident_of
from avf_pipeline.monitor.series import Signal

# A signal may explain those that come after it.
ORDER = """
    stale stale_values duplicates absent swap rejected missing placeholder time_shift outside zero
    negative positive shape odd_shape commonest unit unchanged repeated_ids returning_ids
    vanished missing_hours entity_gone volume drift level precision whole length
    entity_twice entity_empty entity_change highest lowest new_values fresh_values value added
""".split()  # noqa: SIM905
LOSSES = ("vanished", "missing_hours", "entity_gone", "volume")
OF_THE_MIX = {
    "level",
    "length",
    "precision",
    "whole",
    "value",
    "new_values",
    "fresh_values",
    "commonest",
    "drift",
}
"""Measures that move when other rows than usual arrive, with nothing wrong in the rows."""
FEW_ENTITIES = 3
SIMPLER = 1.15
"""A narrower segment is named only if it weighs this much more."""


def find_incidents(signals: list[Signal], today: Today) -> list[Incident]:
    """Also those that do not alarm, such as an earlier change of level, as they explain others."""
    signals = [*swaps(signals, today.profiles), *with_time_shifts(signals, today.profiles)]
    candidates = [incident_of(signal, today) for signal in _best_segments(signals)]
    baskets = basket_column(today.profiles)
    candidates = [one for one in candidates if not is_coincidence(one, today, baskets)]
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
                    other.excess > 1.5 * incident.excess
                    and _share_in(incident.mask, other.mask) > 0.9
                )
                rank = (
                    max(rank, ORDER.index(other.signal.measure) + 0.5)
                    if wider and other.signal.measure in ORDER[: ORDER.index("unit")]
                    else rank
                )
    return rank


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
    overlap = 1.0
    if cause.mask is not None and other.mask is not None:
        overlap = _share_in(other.mask, cause.mask)
    if not together:
        # A fault that has lasted may reach a new segment, or a new column, on a later day.
        tested = cause.has_test and other.has_test and first.measure == second.measure
        return tested and first.fault and overlap >= 0.7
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
