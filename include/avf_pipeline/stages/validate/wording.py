"""A check in plain words."""

from collections.abc import Sequence
from typing import Any

from avf.results import MASK
from avf.table.values import truncated

LONGEST_SETTING = 60
NAMING_COLUMNS = ("column", "column_A", "column_B")
_UNSAID = (
    *NAMING_COLUMNS,
    *("column_list", "mostly", "row_condition", "condition_parser"),
    *("result_format", "catch_exceptions", "batch_id"),
)
_SENTENCES = {
    "column_values_to_be_between": "{subject} is {range}",
    "column_values_to_not_be_null": "{subject} has a value",
    "column_values_to_be_null": "{subject} is missing",
    "column_values_to_be_unique": "{subject} has no repeated values",
    "compound_columns_to_be_unique": "{subject} have no repeated combinations",
    "column_values_to_be_in_set": "{subject} is one of {value_set}",
    "column_values_to_not_be_in_set": "{subject} is none of {value_set}",
    "column_distinct_values_to_be_in_set": "{subject} holds only {value_set}",
    "column_distinct_values_to_contain_set": "{subject} holds each of {value_set}",
    "column_distinct_values_to_equal_set": "{subject} holds exactly {value_set}",
    "column_values_to_match_regex": "{subject} matches {regex}",
    "column_values_to_not_match_regex": "{subject} does not match {regex}",
    "column_values_to_match_strftime_format": "{subject} is a date like {strftime_format}",
    "column_value_lengths_to_equal": "The length of {subject} is {value}",
    "column_value_lengths_to_be_between": "The length of {subject} is {range}",
    "column_min_to_be_between": "The lowest {subject} is {range}",
    "column_max_to_be_between": "The highest {subject} is {range}",
    "column_mean_to_be_between": "The mean of {subject} is {range}",
    "column_median_to_be_between": "The median of {subject} is {range}",
    "column_sum_to_be_between": "The sum of {subject} is {range}",
    "column_unique_value_count_to_be_between": "The number of values of {subject} is {range}",
    "column_to_exist": "There is a column {subject}",
    "table_row_count_to_be_between": "The number of rows is {range}",
    "table_row_count_to_equal": "The number of rows is {value}",
    "table_columns_to_match_set": "The columns {are} {column_set}",
}


def describe(kind: str, subject: Sequence[str], settings: dict[str, Any], masked: bool) -> str:
    """With `masked`, no setting is shown: it may be a value of the column."""
    kind, names = kind.removeprefix("expect_"), ", ".join(subject)
    said = {
        key: MASK if masked else shortened(value)
        for key, value in settings.items()
        if key not in _UNSAID
    }
    are = "are" if settings.get("exact_match", True) else "include"
    try:
        words = _SENTENCES[kind].format(
            subject=names, range=_range(settings, said), are=are, **said
        )
    except KeyError:
        rule = kind.removeprefix("column_").replace("_", " ")
        listed = [f"{key} {value}" for key, value in said.items()]
        words = ", ".join([f"{names}: {rule}" if names else rule, *listed])
    if (mostly := settings.get("mostly", 1)) < 1:
        words += f" in at least {100 * mostly:.6g}% of rows"
    return words + (", where its row condition holds" if settings.get("row_condition") else "")


def shortened(value: Any) -> str:
    if isinstance(value, list):
        value = ", ".join(map(shortened, value[:LONGEST_SETTING]))
    text = f"{value:.10g}" if isinstance(value, float) else str(value)
    return truncated(text, LONGEST_SETTING)


def _range(settings: dict[str, Any], said: dict[str, str]) -> str:
    ends = []
    for end, closed, strict in (("min", "at least", "above"), ("max", "at most", "below")):
        if settings.get(f"{end}_value") is not None:
            word = strict if settings.get(f"strict_{end}") else closed
            ends.append(f"{word} {said[f'{end}_value']}")
    return " and ".join(ends) or "any"
