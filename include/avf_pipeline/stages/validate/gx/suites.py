"""Where checks come from: a suite file, the defaults, or a draft from a sample."""

import json
from functools import lru_cache
from typing import Any

import great_expectations as gx
import great_expectations.expectations as gxe
import pyarrow as pa
import pyarrow.compute as pc
from great_expectations.expectations.expectation import Expectation
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.expectations.registry import list_registered_expectation_implementations

from avf.counting.roles import user_columns
from avf.errors import SettingError, did_you_mean
from avf.options import Options
from avf.table.values import is_number, is_text
from avf_pipeline.stages.validate.builtin import builtin_checks

WARNING: dict[str, Any] = {"severity": "warning"}
DRAFT_MOST_VALUES = 20
DRAFT_ROWS_PER_VALUE = 20


@lru_cache(maxsize=4)
def parse_suite(text: str, uri: str) -> list[Expectation]:
    try:
        listed = json.loads(text)["expectations"]
    except json.JSONDecodeError as error:
        raise SettingError(f"{uri}: line {error.lineno}: {error.msg}") from None
    except (KeyError, TypeError):
        listed = None
    if not isinstance(listed, list) or not all(isinstance(entry, dict) for entry in listed):
        raise SettingError(f'{uri}: a suite holds a list named "expectations"')
    return [_parse(entry, f"{uri}: check {number}") for number, entry in enumerate(listed, 1)]


def default_suite(schema: pa.Schema, options: Options) -> list[Expectation]:
    """The built-in checks, as expectations."""
    return [
        _parse(
            {"type": check.kind, "kwargs": check.settings} | ({} if check.blocking else WARNING), ""
        )
        for check in builtin_checks(schema, options)
    ]


def draft_suite(name: str, sample: pa.Table, options: Options) -> str:
    """A suite that the sample passes. Only a lost column blocks: a sample cannot prove more."""
    columns = user_columns(sample.schema)
    checks = default_suite(sample.schema, options)
    checks.append(gxe.ExpectTableColumnsToMatchSet(column_set=columns, exact_match=False))
    for column in columns:
        if column not in options.id:
            checks += _draft_column(column, sample[column], column in options.sensitive)
    suite = gx.ExpectationSuite(name, expectations=checks)
    return json.dumps(suite.to_json_dict(), indent=2, ensure_ascii=False) + "\n"


def _draft_column(name: str, values: pa.ChunkedArray, sensitive: bool) -> list[Expectation]:
    warning: dict[str, Any] = WARNING | {"column": name}
    checks: list[Expectation] = []
    if not pc.any(values.is_null(nan_is_null=True)).as_py():
        checks.append(gxe.ExpectColumnValuesToNotBeNull(**warning))
    if sensitive or values.null_count == len(values):
        return checks
    if is_text(values.type):
        seen = sorted(values.drop_null().unique().to_pylist())
        if len(seen) <= min(DRAFT_MOST_VALUES, len(values) / DRAFT_ROWS_PER_VALUE):
            checks.append(gxe.ExpectColumnValuesToBeInSet(value_set=seen, mostly=0.99, **warning))
    elif is_number(values.type) and pc.min(values).as_py() >= 0:
        checks.append(gxe.ExpectColumnValuesToBeBetween(min_value=0, **warning))
    return checks


def _parse(entry: dict[str, Any], where: str) -> Expectation:
    kind, known = str(entry.get("type")), list_registered_expectation_implementations()
    if kind not in known:
        hint = did_you_mean(kind, known)
        raise SettingError(f"{where}: there is no expectation of type {kind}{hint}")
    try:
        return ExpectationConfiguration(**entry).to_domain_obj()
    except Exception as error:  # GX raises its own, pydantic's and Python's alike.
        cause = " ".join(str(error).split())
        raise SettingError(f"{where} ({kind}): {cause}") from None
