"""How much of the data each check has to see at once."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Self

import pyarrow as pa
from great_expectations.expectations import expectation as gx
from great_expectations.expectations.expectation import Expectation

from avf_pipeline.outcome import CheckResult


class Reach(Enum):
    ROWS = auto()
    """Each row passes or fails by itself, so the failures of pieces add up."""
    KEYS = auto()
    """Rows fail by sharing a key, so pieces add up if equal keys go to the same piece."""
    EXTREMES = auto()
    """The lowest and highest value give the same answer as the whole column."""
    DISTINCT = auto()
    """So does one of each value."""
    NAMES = auto()
    """It reads only the names of the columns."""
    COUNT = auto()
    """It reads only the number of rows."""
    COLUMN = auto()
    """It takes whole columns, such as for a median."""


_REACH = {
    "expect_column_values_to_be_unique": Reach.KEYS,
    "expect_compound_columns_to_be_unique": Reach.KEYS,
    "expect_column_min_to_be_between": Reach.EXTREMES,
    "expect_column_max_to_be_between": Reach.EXTREMES,
    "expect_column_type_to_be": Reach.EXTREMES,
    "expect_column_values_to_be_of_type": Reach.EXTREMES,
    "expect_column_values_to_be_in_type_list": Reach.EXTREMES,
    "expect_column_distinct_values_to_be_in_set": Reach.DISTINCT,
    "expect_column_distinct_values_to_contain_set": Reach.DISTINCT,
    "expect_column_distinct_values_to_equal_set": Reach.DISTINCT,
    "expect_column_unique_value_count_to_be_between": Reach.DISTINCT,
    "expect_table_row_count_to_be_between": Reach.COUNT,
    "expect_table_row_count_to_equal": Reach.COUNT,
    "expect_column_to_exist": Reach.NAMES,
    "expect_column_value_z_scores_to_be_less_than": Reach.COLUMN,
    "expect_column_values_to_be_decreasing": Reach.COLUMN,
    "expect_column_values_to_be_increasing": Reach.COLUMN,
    "expect_column_values_to_not_be_outliers": Reach.COLUMN,
}
_ROW_WISE = (gx.ColumnMapExpectation, gx.ColumnPairMapExpectation, gx.MulticolumnMapExpectation)
_NAMING_COLUMNS = ("column", "column_A", "column_B")
_UNSAID = (*_NAMING_COLUMNS, "condition_parser", "result_format", "catch_exceptions", "batch_id")
_OF_MISSING = ("expect_column_values_to_be_null", "expect_column_values_to_not_be_null")
LONGEST_SETTING = 60


@dataclass(frozen=True)
class PlannedCheck:
    expectation: Expectation
    settings: dict[str, Any]
    subject: tuple[str, ...]
    """The columns that it is about."""
    columns: tuple[str, ...]
    """Those, and the ones that its row condition reads."""
    reach: Reach

    @classmethod
    def of(cls, expectation: Expectation, schema: pa.Schema) -> Self:
        kind = expectation.expectation_type
        settings: Any = expectation.configuration.to_json_dict()["kwargs"]
        subject = [settings[key] for key in _NAMING_COLUMNS if key in settings]
        if isinstance(expectation, gx.MulticolumnMapExpectation):
            subject += settings["column_list"]
        row_wise = isinstance(expectation, _ROW_WISE)
        reach = _REACH.get(
            kind, Reach.ROWS if row_wise else Reach.COLUMN if subject else Reach.NAMES
        )
        condition = list(_read_by(settings.get("row_condition"), schema.names))
        if condition and reach not in (Reach.ROWS, Reach.KEYS):
            reach = Reach.COLUMN
        columns = tuple(dict.fromkeys([*subject, *condition]))
        if subject and subject[0] in schema.names:
            expectation = _with_comparable_bounds(expectation, schema.field(subject[0]).type)
        return cls(expectation, settings, tuple(subject), columns, reach)

    @property
    def kind(self) -> str:
        return self.expectation.expectation_type

    @property
    def of_one_value(self) -> bool:
        """Whether a row's fate follows from its value in one column."""
        return len(self.columns) == 1 and not self.settings.get("row_condition")

    @property
    def counts_missing(self) -> bool:
        """Other checks pass over missing cells."""
        return self.kind in _OF_MISSING

    @property
    def settled_by_extremes(self) -> bool:
        """If the lowest, the highest and a missing value pass, then all values do."""
        return self.counts_missing or self.kind == "expect_column_values_to_be_between"

    def result(self, passed: bool, observed: str, masked: bool) -> CheckResult:
        blocking = self.expectation.severity.value == "critical"
        return CheckResult(
            description=self.expectation.description or self._in_words(masked),
            severity="blocking" if blocking else "warning",
            passed=passed,
            observed=observed,
            column=self.subject[0] if self.subject else None,
        )

    def _in_words(self, masked: bool) -> str:
        rule = self.kind.removeprefix("expect_").removeprefix("column_").replace("_", " ")
        words = f"{', '.join(self.subject)}: {rule}" if self.subject else rule
        settings = [
            f"{key} {'applies' if key == 'row_condition' else shortened(value)}"
            for key, value in self.settings.items()
            if key not in _UNSAID and not masked and value != list(self.subject)
        ]
        return ", ".join([words, *settings])


def shortened(value: Any) -> str:
    text = f"{value:.10g}" if isinstance(value, float) else str(value)
    return text if len(text) <= LONGEST_SETTING else text[: LONGEST_SETTING - 1] + "…"


def _with_comparable_bounds(expectation: Expectation, kind: pa.DataType) -> Expectation:
    """pandas will not compare a date with a time, nor a time in a zone with one in none."""
    bounds: dict[str, dt.date] = {}
    for name in ("min_value", "max_value"):
        bound = getattr(expectation, name, None)
        if not isinstance(bound, dt.date):
            continue
        moment = dt.datetime.fromisoformat(bound.isoformat())
        if pa.types.is_date(kind):
            bounds[name] = moment.date()
        elif pa.types.is_timestamp(kind):
            zone = pa.scalar(0, kind).as_py().tzinfo
            bounds[name] = moment if zone and moment.tzinfo else moment.replace(tzinfo=zone)
    return expectation.copy(update=bounds)


def _read_by(condition: Any, names: list[str]) -> Iterator[str]:
    if isinstance(condition, str):
        yield from (name for name in names if name in condition)
    elif isinstance(condition, dict):
        if "column" in condition:
            yield condition["column"]["name"]
        for inner in [*condition.get("conditions", ()), condition.get("pass_through_filter")]:
            yield from _read_by(inner, names)
