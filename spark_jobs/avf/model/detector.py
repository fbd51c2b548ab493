"""A fitted detector: frozen count tables, and what it says of any rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from importlib import import_module
from pkgutil import iter_modules

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avf import checks, serial
from avf.checks import Check, pattern_id
from avf.counting.features import Encoded, Feature
from avf.counting.reasons import causes_of, shortened
from avf.methods import Method, method_named
from avf.options import METHODS, STRAY_PREFIX
from avf.results import MASK, Cause, PatternKind
from avf.serial import stored
from avf.table.chunks import Chunk, TableChunk


@stored
@dataclass(frozen=True)
class Detector:
    """The tables of one population: all rows, or one segment's."""

    features: list[Feature]
    method: Method
    checks: list[Check] = field(default_factory=list)
    scale: float = 1.0
    """Puts a segment's sums of counts on the scale of the whole."""
    among: str = ""
    """Names the segment in reasons."""


@dataclass(frozen=True)
class Flags:
    """The rows of a chunk that one check flagged."""

    pattern: str
    kind: PatternKind
    columns: list[str]
    description: str
    positions: np.ndarray
    reasons: pa.Array
    severe: bool


@stored
@dataclass(frozen=True)
class Model:
    method: str
    rows: int
    whole: Detector
    skipped: dict[str, str]
    """Why each other column is not scored."""
    sensitive: tuple[str, ...] = ()
    segment_by: str | None = None
    segments: dict[str, Detector] = field(default_factory=dict)
    score_range: tuple[float, float] = (0.0, 0.0)
    """Of a sample of the baseline."""
    lower: float | None = None
    upper: float | None = None
    """A row that scores below `lower` or above `upper` is an outlier."""

    @property
    def columns(self) -> list[str]:
        """Those that it reads."""
        names = [feature.name for feature in self.whole.features]
        return list(dict.fromkeys([*names, self.segment_by] if self.segment_by else names))

    def view(self, chunk: Chunk) -> "View":
        return View(self, chunk)

    def to_bytes(self) -> bytes:
        return serial.dumps(self)

    @classmethod
    def from_bytes(cls, content: bytes) -> "Model":
        # Importing a check or a method registers its stored classes.
        for module in iter_modules(checks.__path__):
            import_module(f"{checks.__name__}.{module.name}")
        for name in METHODS:
            method_named(name)
        return serial.loads(content, cls)


class View:
    """One chunk under a model. Each row is judged alone, by its segment's tables or the whole's."""

    def __init__(self, model: Model, chunk: Chunk) -> None:
        self.count = chunk.count
        self.whole = Encoded(model.whole.features, chunk)
        self._parts = [(model.whole, np.arange(chunk.count), self.whole)]
        if model.segments and model.segment_by:
            self._parts = []
            for value, positions in segments_of(chunk, model.segment_by, list(model.segments)):
                detector = model.whole if value is None else model.segments[value]
                rows = TableChunk(chunk.take(positions, with_strays(model.columns, chunk)))
                self._parts.append((detector, positions, Encoded(detector.features, rows)))

    def scores(self) -> np.ndarray:
        if len(self._parts) == 1 and self._parts[0][0].scale == 1:
            return self._parts[0][0].method.scores(self._parts[0][2])
        scores = np.empty(self.count)
        for detector, positions, rows in self._parts:
            scores[positions] = detector.method.scores(rows) * detector.scale
        return scores

    def causes(self, tail: str = "low") -> list[list[Cause]]:
        """For each row, what drove its score. Meant for a few rows."""
        causes: list[list[Cause]] = [[] for _ in range(self.count)]
        for detector, positions, rows in self._parts:
            found = causes_of(rows, detector.method.blame(rows, tail))
            for position, mine in zip(positions, found, strict=True):
                if detector.among:
                    mine[0] = replace(mine[0], text=detector.among + mine[0].text)
                causes[position] = mine
        return causes

    def findings(self, in_sample: bool) -> Iterator[Flags]:
        """A cell or pair is flagged by the first check that objects to it, and no other."""
        for detector, positions, rows in self._parts:
            flagged: dict[frozenset[int], np.ndarray] = {}
            for check in detector.checks:
                found, cells = check.find(rows, in_sample), frozenset(check.indexes)
                if cells in flagged:
                    found = np.setdiff1d(found, flagged[cells], assume_unique=True)
                if not len(found):
                    continue
                flagged[cells] = np.concatenate([flagged.get(cells, found[:0]), found])
                reasons = check.reasons(rows, found)
                if detector.among:
                    reasons = pc.binary_join_element_wise(detector.among, reasons, "")
                columns = [detector.features[index].name for index in check.indexes]
                description = detector.among + check.describe(detector.features)
                pattern = pattern_id(check.kind, columns)
                severe = check.is_severe(rows, found)
                yield Flags(
                    pattern, check.kind, columns, description, positions[found], reasons, severe
                )


def segments_of(
    chunk: Chunk, by: str, values: list[str]
) -> Iterator[tuple[str | None, np.ndarray]]:
    """The positions of each value's rows, and under None those of all other rows."""
    levels = chunk.levels(by)
    known = pc.index_in(levels.text, pa.array(values, pa.string())).fill_null(len(values))
    segment = known.to_numpy().astype(np.uint16).take(levels.codes)
    ends = np.cumsum(np.bincount(segment, minlength=len(values) + 1))
    groups = np.split(np.argsort(segment, kind="stable"), ends[:-1])
    return (found for found in zip([*values, None], groups, strict=True) if len(found[1]))


def segment_name(by: str, value: str, sensitive: bool) -> str:
    return f"among {by} = {MASK if sensitive else shortened(value)}, "


def with_strays(names: list[str], chunk: Chunk) -> list[str]:
    strays = [STRAY_PREFIX + name for name in names]
    return names + [name for name in strays if chunk.schema.get_field_index(name) >= 0]
