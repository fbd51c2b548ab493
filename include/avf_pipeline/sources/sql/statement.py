"""A query's text with a placeholder for each mention of the day."""

import datetime as dt
import re
from collections.abc import Callable

from avf_pipeline.settings.source import DATE_FIELD, SQL_TOKEN

Value = dt.date | str


def bind(
    sql: str, day: dt.date, placeholder: Callable[[int, Value], str]
) -> tuple[str, list[Value]]:
    """The text and its parameters. `{date}` is a date, and `{date:FORMAT}` is text."""
    values: list[Value] = []

    def replaced(token: re.Match[str]) -> str:
        if not (field := token["day"] and DATE_FIELD.search(token["day"])):
            return " " if token["comment"] and not token[0].startswith("/*+") else token[0]
        values.append(format(day, field[1]) if field[1] else day)
        return placeholder(len(values), values[-1])

    return SQL_TOKEN.sub(replaced, sql).strip().rstrip("; \t\r\n"), values
