"""Running checks on a chunk."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avf.checks import Check, pattern_id
from avf.counting.features import Encoded
from avf.results import PatternKind


@dataclass(frozen=True)
class Checked:
    """Some of a chunk's rows, and the checks that apply to them."""

    checks: Sequence[Check]
    rows: Encoded
    positions: np.ndarray | None = None
    """In the chunk; None for all of it."""
    among: str = ""
    """Names the rows' segment in reasons."""


@dataclass(frozen=True)
class Flags:
    """The rows of a chunk that one check flagged."""

    pattern: str
    kind: PatternKind
    columns: list[str]
    description: str
    positions: np.ndarray
    reasons: pa.Array


def find_flags(parts: Iterable[Checked], in_sample: bool) -> Iterator[Flags]:
    """A cell is blamed by the first check that objects to it, and later checks pass over it."""
    blamed: dict[str, np.ndarray] = {}
    for part in parts:
        rows = part.rows
        for check in part.checks:
            found, columns = check.find(rows, in_sample), check.columns(rows.features)
            positions = found if part.positions is None else part.positions[found]
            fresh = np.ones(len(found), bool)
            for name in blamed.keys() & columns:
                fresh &= ~np.isin(positions, blamed[name])
            if not fresh.any():
                continue
            found, positions = found[fresh], positions[fresh]
            blamed[columns[-1]] = np.append(blamed.get(columns[-1], positions[:0]), positions)
            reasons = check.reasons(rows, found)
            if part.among:
                reasons = pc.binary_join_element_wise(part.among, reasons, "")
            description = part.among + check.describe(rows.features)
            pattern = pattern_id(check.kind, columns)
            yield Flags(pattern, check.kind, columns, description, positions, reasons)
