"""Which of several signals is the likelier cause of the others."""

import numpy as np

from avf_pipeline.monitor.incident import Incident, Today, share_in
from avf_pipeline.monitor.profile.cells import Cells
from avf_pipeline.monitor.series import Signal

SEVERITY = """
    stale stale_values duplicates absent swap rejected missing placeholder time_shift outside zero
    negative positive shape odd_shape commonest unit unchanged repeated_ids returning_ids
    vanished missing_hours entity_gone volume drift level precision whole length
    entity_twice entity_empty entity_change new_values fresh_values value highest lowest added
""".split()  # noqa: SIM905
"""The measures, most severe first. But for the cases below, that is also their precedence."""
LOSSES = ("vanished", "missing_hours", "entity_gone", "volume")
LOSS_WEIGHTS = {"vanished": 1.2, "volume": 0.3}
"""Of the rows that each kind of loss accounts for. The bare count says least."""
FEW_ENTITIES = 3
FLAT = ("missing", "placeholder", "zero", "commonest")
LOADED_TWICE = 0.45


def in_order_of_precedence(incidents: list[Incident], today: Today) -> list[Incident]:
    position = {name: index for index, name in enumerate(today.profiles.today.columns)}

    def key(incident: Incident) -> tuple[float, int, int]:
        # Signals of much the same weight go by the order of their columns.
        weight = round(8 * np.log1p(incident.signal.weight))
        column = position.get(str(incident.signal.column), -1)
        return _rank(incident, incidents, today), -weight, column

    return sorted(incidents, key=key)


def makes_rows_alike(cause: Signal, other: Signal) -> bool:
    """Where a column is all one value, some rows that it told apart are now the same."""
    is_flat = cause.measure in FLAT and not cause.member.segment and cause.today > 0.99
    is_some = other.measure == "duplicates" and other.today < LOADED_TWICE
    return is_flat and is_some and cause.start == other.start


def _rank(incident: Incident, others: list[Incident], today: Today) -> float:
    signal, rank = incident.signal, SEVERITY.index(incident.signal.measure)
    if signal.measure in LOSSES:
        lost = _lost_rows(incident, today) * LOSS_WEIGHTS.get(signal.measure, 1)
        return SEVERITY.index("vanished") + 1 / (2 + max(lost, 0))
    flat = {other.signal.column for other in others if makes_rows_alike(other.signal, signal)}
    if flat and flat >= {s.signal.column for s in others if s.signal.measure == "repeated_ids"}:
        return SEVERITY.index("unit")
    wider = (other for other in others if other.has_test and other.columns == incident.columns)
    if signal.details.get("count", np.inf) <= FEW_ENTITIES and all(
        other.excess <= FEW_ENTITIES for other in wider
    ):
        return SEVERITY.index("duplicates") - 0.5
    causes = [
        SEVERITY.index(other.signal.measure) + 0.5
        for other in others
        if other.columns == incident.columns and _follows_from(incident, other, today)
    ]
    return max([rank, *causes])


def _follows_from(incident: Incident, other: Incident, today: Today) -> bool:
    """Whether another signal of its column is the better statement, though it is less severe."""
    signal, measure = incident.signal, other.signal.measure
    if signal.measure == "commonest" and measure == "vanished":
        # One value is all that is left, and has no more rows than usual.
        days = today.profiles.column(str(signal.column))
        counts = [next(iter(day.values.values()), 0) if day else 0 for day in days]
        return counts[-1] <= max(counts[:-1])
    if not other.has_test or other.mask is None:
        return False
    if signal.measure in ("level", "unit", "drift") and not signal.member.segment:
        # A few rows moved the mean, and the rest are as usual.
        sizes = Cells(today.sample, str(signal.column), today.clock).sizes[~other.mask]
        rest = sizes[np.isfinite(sizes)] - np.log(signal.expected)
        moved = abs(np.log(signal.today / signal.expected))
        return len(rest) > len(other.mask) / 3 and abs(rest.mean()) < moved / 3
    # Some negative numbers are -999, which is no reason to call the fault a placeholder.
    is_wider = incident.has_test and other.excess > 1.5 * incident.excess
    is_fault = SEVERITY.index(measure) < SEVERITY.index("unit")
    return is_wider and is_fault and share_in(incident, other) > 0.9


def _lost_rows(incident: Incident, today: Today) -> float:
    signal = incident.signal
    if signal.measure != "missing_hours":
        return signal.details.get("count") or signal.expected - signal.today
    usual = np.median([day.rows for day in today.profiles.days[: signal.start]])
    return float((signal.today - signal.expected) * usual)
