"""The published days as three Hive-partitioned Parquet tables. docs/tables.md has their columns.

They are made from the report's own files, so they are masked as it is.
"""

import csv
import datetime as dt
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from avf import storage
from avf.options import ROW, SCORE
from avf_pipeline.outcome import Outcome
from avf_pipeline.spreadsheet import spreadsheet_safe
from avf_pipeline.store import Store, read_outcome

TEXT, COUNT, NUMBER = pa.string(), pa.int64(), pa.float64()
SCHEMAS = {
    "days": pa.schema(
        {
            "status": TEXT,
            "headline": TEXT,
            "rows_received": COUNT,
            "rows_scored": COUNT,
            "rows_rejected": COUNT,
            "rows_flagged": COUNT,
            "alarms": COUNT,
            "muted_alarms": COUNT,
            "failed_checks": COUNT,
            "baseline_days": COUNT,
            "mean_score": NUMBER,
            "method": TEXT,
            "report": TEXT,
            "published_at": pa.timestamp("ms", "UTC"),
        }
    ),
    "alarms": pa.schema(
        {
            "alarm_rank": COUNT,
            "alarm_id": TEXT,
            "kind": TEXT,
            "message": TEXT,
            "column_names": pa.list_(TEXT),
            "segment": pa.map_(TEXT, TEXT),
            "rows_affected": COUNT,
            "rows_compared": COUNT,
            "since": pa.date32(),
            "measure": TEXT,
            "unit": TEXT,
            "observed": NUMBER,
            "usual_low": NUMBER,
            "usual_high": NUMBER,
            "mute_reason": TEXT,
        }
    ),
    "outliers": pa.schema(
        {
            "avf_rank": COUNT,
            SCORE: NUMBER,
            "avf_reason": TEXT,
            ROW: COUNT,
            "cells": pa.map_(TEXT, TEXT),
        }
    ),
}
"""The same for every data set. Later releases only add columns."""
BATCH_ROWS = 10_000


def table_file(store: Store, table: str, name: str, day: dt.date) -> str:
    return store.at("tables", table, f"dataset={name}", f"date={day}", "data.parquet")


def update_tables(store: Store, name: str, day: dt.date) -> None:
    """Make the day's partitions agree with its current report, or remove them if it has none."""
    edition = store.manifest(name, day).published
    while True:
        outcome = read_outcome(edition.summary) if edition else None
        # `days` comes last, so that a day that is listed there is whole.
        for table, rows in (("outliers", _outliers), ("alarms", _alarms), ("days", _days)):
            uri = table_file(store, table, name, day)
            if outcome:
                _write(uri, SCHEMAS[table], rows(outcome))
            else:
                storage.delete(uri)
        # Another run may have published the day meanwhile, and written before this one.
        written, edition = edition, store.manifest(name, day).published
        if (written and written.folder) == (edition and edition.folder):
            return


def _write(uri: str, schema: pa.Schema, batches: Iterable[list[dict[str, Any]]]) -> None:
    """Also with no rows, since a query of a table with no file fails."""
    with storage.writing(uri) as path, pq.ParquetWriter(path, schema) as writer:
        for rows in batches:
            writer.write_table(pa.Table.from_pylist(rows, schema))


def _days(outcome: Outcome) -> Iterator[list[dict[str, Any]]]:
    row = {
        "status": outcome.status,
        "headline": outcome.headline,
        "rows_received": outcome.rows.received,
        "rows_scored": outcome.rows.scored,
        "rows_rejected": outcome.rows.rejected,
        "failed_checks": sum(not check.passed for check in outcome.checks),
        "method": outcome.method,
        "report": f"reports/{outcome.dataset}/{outcome.date}/index.html",
        "published_at": dt.datetime.fromisoformat(outcome.created),
    }
    if analysis := outcome.analysis:
        muted = sum(alarm.muted is not None for alarm in analysis.verdict.alarms)
        row |= {
            "rows_flagged": analysis.flagged_rows,
            "alarms": len(analysis.verdict.alarms) - muted,
            "muted_alarms": muted,
            "baseline_days": len(analysis.baseline_days),
            "mean_score": analysis.distribution.mean,
        }
    yield [row]


def _alarms(outcome: Outcome) -> Iterator[list[dict[str, Any]]]:
    yield [
        {
            "alarm_rank": rank,
            "alarm_id": alarm.id,
            "kind": alarm.kind,
            "message": alarm.text,
            "column_names": alarm.columns,
            "segment": list(alarm.segment.items()),
            "rows_affected": alarm.rows,
            "rows_compared": alarm.of,
            "since": dt.date.fromisoformat(alarm.since or str(outcome.date)),
            "measure": alarm.measure or None,
            "unit": alarm.unit,
            "observed": alarm.values.get(str(outcome.date)),
            "usual_low": alarm.usual and alarm.usual[0],
            "usual_high": alarm.usual and alarm.usual[1],
            "mute_reason": alarm.muted,
        }
        for rank, alarm in enumerate(outcome.analysis.verdict.alarms if outcome.analysis else (), 1)
    ]


def _outliers(outcome: Outcome) -> Iterator[list[dict[str, Any]]]:
    """From outliers.csv, since the summary has only the first of a long ranking."""
    if not (outcome.analysis and (uri := outcome.files.get("outliers"))):
        return
    csv.field_size_limit(2**31 - 1)
    with storage.reading(uri) as path, path.open(encoding="utf-8-sig", newline="") as file:
        lines = ([_as_it_was(cell) for cell in line] for line in csv.reader(file))
        header = next(lines)
        while batch := [dict(zip(header, line, strict=True)) for line in islice(lines, BATCH_ROWS)]:
            yield list(map(_outlier, batch))


def _outlier(row: dict[Any, Any]) -> dict[str, Any]:
    score = row.pop(SCORE)
    own = {name: int(row.pop(name)) for name in ("avf_rank", ROW)}
    reason = row.pop("avf_reason")
    return own | {SCORE: score and float(score), "avf_reason": reason, "cells": list(row.items())}


def _as_it_was(cell: str) -> str | None:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return (cell[1:] if cell and spreadsheet_safe(cell[1:]) == cell else cell) or None
