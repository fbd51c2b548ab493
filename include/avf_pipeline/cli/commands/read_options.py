"""The command-line flags of `ReadSettings`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click
from pydantic import ValidationError

from avf.errors import SettingError
from avf_pipeline.settings.read import ReadSettings

FLAGS: dict[str, tuple[str, dict[str, Any]]] = {
    "format": ("--format", {"metavar": "NAME"}),
    "encoding": ("--encoding", {"metavar": "NAME"}),
    "delimiter": ("--delimiter", {"metavar": "TEXT"}),
    "quote": ("--quote", {"metavar": "CHAR"}),
    "header": ("--header/--no-header", {"default": None}),
    "names": ("--names", {"metavar": "A,B,..."}),
    "skip_rows": ("--skip-rows", {"type": int, "metavar": "N"}),
    "short_rows": ("--short-rows/--no-short-rows", {"default": None}),
    "decimal": ("--decimal", {"metavar": ".|,"}),
    "date_format": ("--date-format", {"metavar": "FORMAT"}),
    "missing": ("--missing", {"multiple": True}),
    "types": ("--type", {"multiple": True, "metavar": "COL=TYPE"}),
    "sheet": ("--sheet", {"metavar": "NAME"}),
    "records": ("--records", {"metavar": "FIELD"}),
    "max_rejected": ("--max-rejected", {"type": float, "metavar": "SHARE"}),
}


def read_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags to a click command, which receives them as `read: ReadSettings`."""

    @wraps(command)
    def with_settings(*args: Any, **kwargs: Any) -> Any:
        read = _settings({field: kwargs.pop(f"read_{field}") for field in FLAGS})
        return command(*args, read=read, **kwargs)

    for field, (flag, details) in reversed(FLAGS.items()):
        description = ReadSettings.model_fields[field].description
        click.option(flag, f"read_{field}", help=description, **details)(with_settings)
    return with_settings


def _settings(flags: dict[str, Any]) -> ReadSettings:
    given = {field: value for field, value in flags.items() if value not in (None, ())}
    if "names" in given:
        given["names"] = given["names"].split(",")
    if "types" in given:
        given["types"] = dict(pair.rpartition("=")[::2] for pair in given["types"])
    try:
        return ReadSettings(**given)
    except ValidationError as error:
        fault = error.errors()[0]
        flag, _ = FLAGS[str(fault["loc"][0])]
        raise SettingError(f"{flag}: {fault['msg'].removeprefix('Value error, ')}") from None
