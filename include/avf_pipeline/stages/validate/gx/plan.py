"""How much of the data each check has to see at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Self

import pyarrow as pa
from great_expectations.expectations import expectation as gx
from great_expectations.expectations.expectation import Expectation

from avf_pipeline.stages.validate.gx.values import with_typed_settings
from avf_pipeline.stages.validate.results import Check
from avf_pipeline.stages.validate.wording import NAMING_COLUMNS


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
_OF_MISSING = ("expect_column_values_to_be_null", "expect_column_values_to_not_be_null")
_OF_TEXT = ("_regex", "_lengths_", "_strftime_", "_parseable", "_json_")


@dataclass(frozen=True)
class PlannedCheck(Check):
    expectation: Expectation
    reach: Reach

    @classmethod
    def of(cls, expectation: Expectation, schema: pa.Schema) -> Self:
        kind = expectation.expectation_type
        settings: Any = expectation.configuration.to_json_dict()["kwargs"]
        subject = [settings[key] for key in NAMING_COLUMNS if key in settings]
        if isinstance(expectation, gx.MulticolumnMapExpectation):
            subject += settings["column_list"]
        row_wise = isinstance(expectation, _ROW_WISE)
        reach = _REACH.get(
            kind, Reach.ROWS if row_wise else Reach.COLUMN if subject else Reach.NAMES
        )
        condition = list(_read_by(settings.get("row_condition"), schema.names))
        # A pandas expression may compare a row with all others, as `a > a.mean()` does.
        is_free = "pass_through_filter" in str(settings.get("row_condition"))
        if condition and (is_free or reach not in (Reach.ROWS, Reach.KEYS)):
            reach = Reach.COLUMN
        columns = tuple(dict.fromkeys([*subject, *condition]))
        if subject and subject[0] in schema.names:
            expectation = with_typed_settings(expectation, schema.field(subject[0]).type)
        blocking, words = expectation.severity.value == "critical", expectation.description
        return cls(kind, settings, tuple(subject), columns, blocking, words, expectation, reach)

    @property
    def reads_text(self) -> bool:
        return any(word in self.kind for word in _OF_TEXT)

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


def _read_by(condition: Any, names: list[str]) -> Iterator[str]:
    if isinstance(condition, str):
        yield from (name for name in names if name in condition)
    elif isinstance(condition, dict):
        if "column" in condition:
            yield condition["column"]["name"]
        for inner in [*condition.get("conditions", ()), condition.get("pass_through_filter")]:
            yield from _read_by(inner, names)
