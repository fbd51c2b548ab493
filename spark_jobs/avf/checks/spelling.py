"""Values one slip of the finger away from a common value."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from avf.counting.features import Feature

MOST_COMMON = 500
MOST_COMPARED = 20_000
SHORT = 6
"""Shorter texts resemble each other by chance."""
_DIGITS = re.compile(r"\d")


@dataclass(frozen=True)
class Spelling:
    common: list[str]
    """Most common first."""
    counts: np.ndarray
    crowded: bool
    """The common values resemble each other, as codes do, so a resemblance proves little."""

    @classmethod
    def fit(cls, feature: Feature) -> "Spelling":
        assert feature.values is not None
        order = np.argsort(-feature.counts[: feature.missing], kind="stable")[:MOST_COMMON]
        common, counts = feature.values.take(order).to_pylist(), feature.counts[order]
        peers = _close(common, common) & (counts * 5 >= counts[:, None])
        np.fill_diagonal(peers, False)
        return cls(common, counts, bool(counts[peers.any(axis=1)].sum() > 0.2 * counts.sum()))

    def meant(self, values: pa.Array, counts: np.ndarray) -> np.ndarray:
        """For each value and its count, the index of the common value it may stand for, or -1."""
        if not 0 < len(values) <= MOST_COMPARED or not self.common:
            return np.full(len(values), -1)
        texts = values.to_pylist()
        lenient = np.array([len(text) >= SHORT and not self.crowded for text in texts])
        needed = np.maximum(counts, 1) * np.where(lenient & (counts <= 1), 3, 20)
        close = _close(texts, self.common) & (self.counts >= needed[:, None])
        meant = np.where(close.any(axis=1), close.argmax(axis=1), -1)
        for index in np.flatnonzero(meant >= 0):
            # "Gate 7" is no slip for "Gate 1".
            if _DIGITS.sub("", texts[index]) == _DIGITS.sub("", self.common[meant[index]]):
                meant[index] = -1
        return meant


def _close(texts: list[str], others: list[str]) -> np.ndarray:
    from rapidfuzz.distance import OSA
    from rapidfuzz.process import cdist

    options = {"processor": str.casefold, "score_cutoff": 1, "dtype": np.uint8}
    return cdist(texts, others, scorer=OSA.distance, **options) <= 1  # type: ignore[call-overload]
