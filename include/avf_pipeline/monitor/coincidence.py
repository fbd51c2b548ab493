"""Signals that today's rows show to be no incident: a basket or two, say, or a cold day."""

import itertools

import numpy as np

from avf_pipeline.monitor.incident import Incident, Today
from avf_pipeline.monitor.measures import is_category
from avf_pipeline.monitor.profile.cells import Cells
from avf_pipeline.monitor.profiles import Profiles

LEAST_BASKETS = 15
"""A column with fewer new values a day names batches, and a bad batch is an incident."""
FEW_BASKETS = 3
BASKETS_IN_EMPTY_HOURS = 10
NEAR_ZERO = 0.4


def basket_column(profiles: Profiles) -> str | None:
    """The column whose values, such as an order's id, tie rows together and never return."""
    found = []
    for name in profiles.today.columns:
        days = [day for day in profiles.column(name)[:-1] if day and day.values]
        if len(days) < 2 or days[-1].kind == "time":
            continue
        distinct = np.median([day.distinct for day in days])
        repeats = np.median(profiles.sizes[:-1, 0]) / distinct
        pairs = itertools.pairwise(days)
        returning = np.median([len(a.values.keys() & b.values) / len(b.values) for a, b in pairs])
        if distinct >= LEAST_BASKETS and repeats >= 2 and returning <= 0.05:
            found.append((distinct, name))
    return min(found)[1] if found else None


def is_coincidence(incident: Incident, today: Today, baskets: str | None) -> bool:
    excuse = _EXCUSES.get(incident.signal.measure)
    if excuse and excuse(
        incident, Cells(today.sample, str(incident.signal.column), today.clock), today
    ):
        return True
    if incident.signal.measure in ("missing", "zero", "placeholder") and _others_are_gone(
        incident, today
    ):
        return True
    return baskets is not None and _is_of_few_baskets(incident, today, baskets)


def _others_are_gone(incident: Incident, today: Today) -> bool:
    """There are no more such rows than usual, and their share grew as other rows were lost."""
    signal, profiles = incident.signal, today.profiles
    sizes = profiles.sizes[:, profiles.today.segment_index[signal.member.segment]]
    return bool(signal.today * sizes[-1] <= signal.expected * np.nanmedian(sizes[: signal.start]))


def _passes_zero(incident: Incident, cells: Cells, today: Today) -> bool:
    """As a temperature does. A flipped sign leaves numbers as large as they were."""
    negative = cells.numbers[incident.mask]
    past = [day.median for day in today.profiles.column(cells.name)[: incident.signal.start] if day]
    return len(np.unique(negative)) > 2 and -np.median(negative) < NEAR_ZERO * np.median(past)


def _is_among_neighbours(incident: Incident, cells: Cells, today: Today) -> bool:
    """999.9 is no placeholder between 999.8 and 1000.1."""
    if cells.kind != "number":
        return False
    held, others = cells.numbers[incident.mask], cells.numbers[~cells.placeholder]
    near = np.abs(others - np.median(held)) <= 0.005 * abs(np.median(held))
    return bool(near.sum() >= len(held) / 2)


def _is_one_number(incident: Incident, cells: Cells, today: Today) -> bool:
    """A humidity that sits at 1.0 has not lost its decimals."""
    return cells.kind == "number" and len(np.unique(cells.numbers[incident.mask])) == 1


def _is_a_new_category(incident: Incident, cells: Cells, today: Today) -> bool:
    """One or two new names may have any shape. An old name spelt another way is a new format."""
    days = today.profiles.column(cells.name)[: incident.signal.start]
    if cells.kind != "text" or not is_category(days) or incident.mask is None:
        return False
    known = {value for day in days if day for value in day.values}
    new = set(filter(None, cells.shown(np.flatnonzero(incident.mask)))) - known
    is_respelt = not set(map(_letters, new)).isdisjoint(map(_letters, known))
    return len(new) <= 2 and not is_respelt and incident.signal.today < 0.95


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


_EXCUSES = {
    "negative": _passes_zero,
    "placeholder": _is_among_neighbours,
    "precision": _is_one_number,
    "whole": _is_one_number,
    "shape": _is_a_new_category,
}


def _is_of_few_baskets(incident: Incident, today: Today, baskets: str) -> bool:
    signal = incident.signal
    if signal.measure == "missing_hours":
        usual = np.median([day.distinct for day in today.profiles.column(baskets)[:-1] if day])
        return bool(signal.today * usual < BASKETS_IN_EMPTY_HOURS)
    if (
        incident.mask is None
        or signal.measure in ("unit", "highest", "lowest")
        or _never_happened(incident, today)
    ):
        return False
    codes = Cells(today.sample, baskets, today.clock).levels.codes
    if len(np.unique(codes)) <= FEW_BASKETS:
        return False
    held = np.sort(np.bincount(codes[incident.mask], minlength=1))[::-1]
    if incident.has_test:
        return bool(
            held[:FEW_BASKETS].sum() >= 0.8 * incident.excess and incident.mask.mean() < 0.8
        )
    return bool(held.sum() ** 2 <= (FEW_BASKETS + 1) * (held**2).sum())


def _never_happened(incident: Incident, today: Today) -> bool:
    signal = incident.signal
    if signal.measure not in ("missing", "placeholder", "negative", "outside"):
        return False
    days = today.profiles.column(str(signal.column))[: signal.start]
    return not any(day and signal.measure in day.sums for day in days)
