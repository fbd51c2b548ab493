"""The ranking methods. To add one, write a `Method` and name it in `METHODS`."""

from __future__ import annotations

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Protocol

from avf.errors import SettingError

if TYPE_CHECKING:
    import numpy as np

    from avf.features import Encoded
    from avf.options import Options

METHODS = {
    "subspace": "avf.methods.subspace:Subspace",
    "avf": "avf.methods.avf:Avf",
    "log-frequency": "avf.methods.avf:LogFrequency",
}


@dataclass(frozen=True)
class Blame:
    """One column, or one combination of columns, that drove a row's score."""

    features: tuple[int, ...]
    count: int | None = None
    """Rows like this one, of `of` rows. None stands for the one feature's own count."""
    of: int | None = None
    where: str | None = None
    """What was counted, where it is not just the values: "fare 50 to 80 and tip above 9"."""


class Method(Protocol):
    """A fitted method: a `@stored` dataclass."""

    @classmethod
    def fit(cls, sample: Encoded, options: Options) -> Method:
        """From the features' exact counts, and a sample of the rows."""

    def scores(self, rows: Encoded) -> np.ndarray:
        """Lower is more unusual. Sums are of integers, so no engine rounds them differently."""

    def blame(self, rows: Encoded, tail: str) -> list[list[Blame]]:
        """For each row, up to three things that put it in the low or high tail, worst first."""


def method_named(name: str) -> type[Method]:
    check_method(name)
    return resolve_name(METHODS[name])


def check_method(name: str) -> None:
    if name not in METHODS:
        raise SettingError(f"method must be one of {', '.join(METHODS)}, not {name!r}")
