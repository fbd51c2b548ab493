"""Asking Great Expectations about one frame."""

import threading
from functools import cache
from typing import Any

import great_expectations as gx
import pandas as pd
import pyarrow as pa
from great_expectations.data_context.types.base import ProgressBarsConfig
from great_expectations.execution_engine import pandas_execution_engine
from great_expectations.expectations.expectation import Expectation

from avf_pipeline.stages.validate.results import SAMPLES, CheckCount
from avf_pipeline.stages.validate.wording import shortened

# Below this size GX hashes every frame for its own records, which costs more than the checks.
pandas_execution_engine.HASH_THRESHOLD = 0
_ONE_AT_A_TIME = threading.Lock()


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
    if "element_count" not in found:
        observed = _observed(outcome.to_json_dict()["result"])
        return CheckCount(passed=bool(outcome.success), observed=observed)
    return CheckCount(
        passed=bool(outcome.success),
        considered=found["element_count"] - (found.get("missing_count") or 0),
        failing=found.get("unexpected_count"),
        positions=[int(at) for at in found.get("partial_unexpected_index_list") or ()],
        observed=_observed(outcome.to_json_dict()["result"]),
    )


def _observed(result: Any) -> Any:
    sides = []
    for key, word in (("unexpected", "also has"), ("missing", "lacks")):
        if "element_count" not in result and (values := result.get(f"partial_{key}_list")):
            more = result[f"{key}_count"] - len(values)
            sides.append(f"{word} {shortened(values)}{f' and {more:,} more' * bool(more)}")
    details = result.get("details") or {}
    return "; ".join(sides) or details.get("mismatched") or result.get("observed_value")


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
