"""Asking Great Expectations about one frame."""

import threading
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import great_expectations as gx
import pandas as pd
import pyarrow as pa
from great_expectations.data_context.types.base import ProgressBarsConfig
from great_expectations.execution_engine import pandas_execution_engine
from great_expectations.expectations.expectation import Expectation

SAMPLES = 5

# Below this size GX hashes every frame for its own records, which costs more than the checks.
pandas_execution_engine.HASH_THRESHOLD = 0
_ONE_AT_A_TIME = threading.Lock()


@dataclass
class CheckCount:
    passed: bool = True
    considered: int = 0
    failing: int | None = None
    """None for a check that is not about single rows."""
    positions: list[int] = field(default_factory=list)
    """Of the first failing rows."""
    observed: Any = None
    error: str | None = None
    """The check could not run, which says nothing of the data."""


def as_frame(table: pa.Table, index: Any = None, nullable: bool = True) -> pd.DataFrame:
    frame = table.to_pandas(
        types_mapper=_keeping_missing if nullable else None, ignore_metadata=True
    )
    return frame if index is None else frame.set_axis(index)


def judge(expectation: Expectation, frame: pd.DataFrame) -> CheckCount:
    wanted = {"result_format": "SUMMARY", "partial_unexpected_count": SAMPLES}
    try:
        with _ONE_AT_A_TIME:
            batch = _batches().get_batch({"dataframe": frame})
            outcome = batch.validate(expectation.copy(), result_format=wanted)
    except Exception as error:
        return CheckCount(error=str(error))
    raised = outcome.exception_info or {}
    for info in [raised] if "raised_exception" in raised else raised.values():
        if info["raised_exception"]:
            return CheckCount(error=str(info["exception_message"]))
    found = outcome.result
    return CheckCount(
        passed=bool(outcome.success),
        considered=found.get("element_count", 0) - (found.get("missing_count") or 0),
        failing=found.get("unexpected_count"),
        positions=[int(at) for at in found.get("partial_unexpected_index_list") or ()],
        observed=_observed(outcome.to_json_dict()["result"]),
    )


def _observed(result: Any) -> Any:
    return (result.get("details") or {}).get("mismatched") or result.get("observed_value")


def _keeping_missing(kind: pa.DataType) -> Any:
    """By default pandas turns whole numbers into floats once one is missing."""
    if pa.types.is_integer(kind):
        signed = pa.types.is_signed_integer(kind)
        return pd.api.types.pandas_dtype(f"{'Int' if signed else 'UInt'}{kind.bit_width}")
    return pd.BooleanDtype() if pa.types.is_boolean(kind) else None


@cache
def _batches() -> Any:
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("avf").add_dataframe_asset("partition")
    return asset.add_batch_definition_whole_dataframe("whole")
