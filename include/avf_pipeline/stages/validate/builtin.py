"""The checks of a data set that has no suite, without the seconds that importing GX takes."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avf.options import ROW, Options
from avf.table.chunks import Chunk
from avf.table.rows import Rows
from avf_pipeline.outcome import CheckResult
from avf_pipeline.stages.validate.columns import count_buckets, read_bucket, read_column
from avf_pipeline.stages.validate.results import (
    NOT_NULL,
    ROW_COUNT,
    SAMPLES,
    UNIQUE,
    UNIQUE_TOGETHER,
    Check,
    CheckCount,
    add_up,
    result_of,
)


def builtin_checks(schema: pa.Schema, options: Options) -> list[Check]:
    """There are rows, and the identifier identifies them. The detector watches for the rest."""
    key = [name for name in options.id if name in schema.names]
    checks = [Check(ROW_COUNT, {"min_value": 1}, (), (), blocking=True, description=None)]
    checks += [_warning(NOT_NULL, [name], column=name) for name in key]
    if len(key) == 1:
        checks.append(_warning(UNIQUE, key, column=key[0]))
    elif key:
        checks.append(_warning(UNIQUE_TOGETHER, key, column_list=key))
    return checks


def run_builtin_checks(rows: Rows, options: Options) -> list[CheckResult]:
    checks = builtin_checks(rows.schema, options)
    return [result_of(check, _count(check, rows), rows, options.sensitive) for check in checks]


def _warning(kind: str, names: list[str], **settings: Any) -> Check:
    return Check(kind, settings, tuple(names), tuple(names), blocking=False, description=None)


def _count(check: Check, rows: Rows) -> CheckCount:
    if check.kind == ROW_COUNT:
        return CheckCount(passed=rows.count >= check.settings["min_value"], observed=rows.count)
    if check.kind == NOT_NULL:
        missing = partial(_missing, check.subject[0])
        return add_up(rows.engine.map(missing, rows.chunks, "Validating"))
    buckets = count_buckets(rows.count)
    work = partial(_repeated, rows.chunks, check.subject, buckets)
    return add_up(rows.engine.map(work, range(buckets), "Validating"))


def _missing(name: str, chunk: Chunk) -> CheckCount:
    failing = pc.indices_nonzero(read_column(chunk, name).is_null()).to_numpy()
    return _rows_failing(chunk.count, failing + chunk.start)


def _repeated(chunks: Sequence[Chunk], key: Sequence[str], buckets: int, bucket: int) -> CheckCount:
    """Every row of a repeated key fails. A row with no part of the key is passed over."""
    table, positions = read_bucket(chunks, key, key, bucket, buckets)
    has_key = reduce(pc.or_, (column.is_valid() for column in table.columns))
    table = table.append_column(ROW, pa.array(positions)).filter(has_key)
    groups = table.group_by(key, use_threads=False).aggregate([(ROW, "min"), (ROW, "count")])
    alone = groups[f"{ROW}_min"].to_numpy()[groups[f"{ROW}_count"].to_numpy() == 1]
    return _rows_failing(len(table), np.setdiff1d(table[ROW].to_numpy(), alone, assume_unique=True))


def _rows_failing(considered: int, positions: np.ndarray) -> CheckCount:
    return CheckCount(not len(positions), considered, len(positions), positions[:SAMPLES].tolist())
