"""The ranking methods. To add one, write a `Method` and name it in `avf.options.METHODS`."""

from pkgutil import resolve_name
from typing import Protocol, Self

import numpy as np

from avf.counting.features import Encoded
from avf.counting.reasons import Blame
from avf.options import METHODS, Options


class Method(Protocol):
    """A fitted method: a `@stored` dataclass."""

    @classmethod
    def fit(cls, sample: Encoded, options: Options, segments: int = 1) -> Self:
        """From the features' exact counts, and a sample of the rows in their order.

        `segments` is how many such methods the model holds.
        """

    def scores(self, rows: Encoded) -> np.ndarray:
        """Lower is more unusual. Sums are of integers, so no engine rounds them differently."""

    def blame(self, rows: Encoded, tail: str) -> list[list[Blame]]:
        """For each row, up to three things that put it in the low or high tail, worst first."""


def method_named(name: str) -> type[Method]:
    return resolve_name(METHODS[name])
