"""A number that is not the sum, product or difference that it is on other rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avf.checks import OnColumns, share_of_sample
from avf.checks.relations.quantities import Quantity
from avf.counting.features import Encoded, Feature
from avf.results import PatternKind
from avf.table.chunks import Chunk
from avf.table.values import as_text, number_text

MOST_WEIGHTED = 3

Product = tuple[Quantity, ...]
Term = tuple[float, Product]
Values = Mapping[Quantity, np.ndarray]


@dataclass(frozen=True)
class Formula:
    """`target` is the sum of the terms, each a coefficient times a product, and a remainder."""

    target: Quantity
    terms: tuple[Term, ...]
    remainders: tuple[float, ...] = (0.0,)
    """The usual ones, most common first: a constant, or fees that have no column."""
    rounded: bool = False
    """The columns were rounded after the sum was done."""

    @property
    def quantities(self) -> list[Quantity]:
        factors = [factor for _, product in self.terms for factor in product]
        return list(dict.fromkeys([*factors, self.target]))

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for part in self.quantities for name in part.columns))

    @property
    def sizes(self) -> set[float]:
        """Of the coefficients."""
        return {abs(times) for times, _ in self.terms}

    @property
    def is_simple(self) -> bool:
        """With many free coefficients, some formula fits anything."""
        factors = sum(len(product) for _, product in self.terms)
        return factors <= MOST_WEIGHTED or len(self.sizes) == 1 or self.sizes <= {1, 0.01}

    def total(self, values: Values) -> np.ndarray:
        return np.sum([times * multiplied(product, values) for times, product in self.terms], 0)

    def tolerance(self, values: Values) -> np.ndarray:
        """How far apart the two sides may be on each row."""
        tolerance = np.full(1, self.target.step * (1 if self.rounded else 0.5))
        noise = 1e-12 if all(part.step >= 1 for part in self.quantities) else 5e-7
        for times, product in self.terms:
            tolerance = tolerance + np.abs(noise * times * multiplied(product, values))
            for at, factor in enumerate(product if self.rounded else ()):
                # A whole number in a product is a count, and exact.
                if factor.step < 1 or factor.since or len(product) == 1:
                    rest = multiplied(product[:at] + product[at + 1 :], values)
                    step = factor.step if factor.since else factor.step / 2
                    tolerance = tolerance + np.abs(times * step * rest)
        return tolerance

    def broken(self, values: Values) -> np.ndarray:
        """For each row. One with a missing number breaks nothing."""
        with np.errstate(invalid="ignore", over="ignore"):
            return self.distance(values[self.target] - self.total(values)) > self.tolerance(values)

    def distance(self, rest: np.ndarray) -> np.ndarray:
        """From what the terms leave over to the nearest usual remainder."""
        if len(self.remainders) == 1:
            return np.abs(rest - self.remainders[0])
        usual = np.sort(self.remainders)
        return np.abs(rest - usual[np.searchsorted((usual[1:] + usual[:-1]) / 2, rest)])

    def __str__(self) -> str:
        parts = [(times < 0, _term_text(abs(times), product)) for times, product in self.terms]
        if len(self.remainders) == 1 and (constant := self.remainders[0]):
            parts.append((constant < 0, number_text(abs(constant))))
        parts.sort(key=lambda part: part[0])
        text = " ".join(f"{'−' if negative else '+'} {text}" for negative, text in parts)
        return text.removeprefix("+ ")


@dataclass(frozen=True)
class BrokenFormula(OnColumns):
    kind: ClassVar[PatternKind] = "broken_relation"
    names: tuple[str, ...]
    formula: Formula
    share: float
    tested: int
    """The rows that `share` is of."""

    def find(self, rows: Encoded, in_sample: bool) -> np.ndarray:
        return np.flatnonzero(self.formula.broken(self._values(rows.chunk)))

    def reasons(self, rows: Encoded, positions: np.ndarray) -> pa.Array:
        formula, name = self.formula, self.names[-1]
        totals = formula.total({q: v[positions] for q, v in self._values(rows.chunk).items()})
        usual = f"; {share_of_sample(self.share, self.tested)} of rows agree"
        if len(formula.remainders) == 1:
            totals += formula.remainders[0]
        else:
            common = ", ".join(map(number_text, formula.remainders[:3]))
            usual += f" but for one of {len(formula.remainders)} usual extras, such as {common}"
        digits = 2 - round(np.log10(formula.target.step or 1e-6))
        stated = as_text(rows.chunk.values_at(name, positions))
        expected = as_text(pa.array(np.round(totals, digits)))
        return pc.binary_join_element_wise(
            f"{name} = ", stated, f", but {formula} = ", expected, usual, ""
        )

    def describe(self, features: list[Feature]) -> str:
        extra = " and a usual extra" if len(self.formula.remainders) > 1 else ""
        return f"{self.names[-1]} is not {self.formula}{extra}"

    def _values(self, chunk: Chunk) -> Values:
        return {quantity: quantity.read(chunk) for quantity in self.formula.quantities}


def multiplied(product: Product, values: Values) -> np.ndarray:
    return prod((values[factor] for factor in product), start=np.ones(1))


_UNITS = {1e-3: "milliseconds", 1: "seconds", 60: "minutes", 3600: "hours", 86_400: "days"}


def _term_text(times: float, product: Product) -> str:
    text, per = " × ".join(map(str, product)), round(1 / times, 9)
    if any(factor.since for factor in product):
        if per in _UNITS:
            return f"{text} in {_UNITS[per]}"
        text += " in seconds"
    if times == 1:
        return text
    if per.is_integer() and times != round(times, 4):
        return f"{text} / {number_text(per)}"
    return f"{number_text(times)} × {text}"
