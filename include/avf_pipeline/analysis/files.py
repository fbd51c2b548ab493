"""The files of a result. Those that grow with the rows are streamed, one chunk at a time."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from avf import storage
from avf.counting.roles import user_columns
from avf.model.detector import Model
from avf.options import ROW, SCORE, Options
from avf.results import ShownRow
from avf.scoring.scores import ScoreState
from avf.table.values import NUMBER
from avf_pipeline.analysis.views import cells_of, rows_numbered
from avf_pipeline.spreadsheet import FORMULA, spreadsheet_safe, write_csv

RANKED = "avf_ranked"


def write_files(
    out: str, state: ScoreState, ranked: list[ShownRow], model: Model, options: Options
) -> dict[str, str]:
    files = {
        "outliers": storage.join(out, "outliers.csv"),
        "model": storage.join(out, "model.avf"),
    }
    header = ["avf_rank", SCORE, "avf_reason", ROW, *user_columns(state.kept.schema)]
    cells = cells_of(rows_numbered(state.kept, [row.row for row in ranked]), options, longest=None)
    lines = (
        [row.rank, _score(row.score), row.reason, row.row, *in_full]
        for row, in_full in zip(ranked, cells, strict=True)
    )
    write_csv(files["outliers"], header, lines)
    storage.write_bytes(files["model"], model.to_bytes())

    if options.findings:
        files["findings"] = storage.join(out, "findings.csv")
        _write_findings(files["findings"], read_parts(state.finding_files))
    if options.all_scores:
        files["scores"] = storage.join(out, "scores.parquet")
        _write_parquet(
            files["scores"], (t.select([ROW, SCORE]) for t in read_parts(state.score_files))
        )
    if options.label:
        files["labelled"] = storage.join(out, "labelled.parquet")
        top = pa.array(np.array([row.row for row in ranked]))
        tables = read_parts(state.score_files)
        _write_parquet(
            files["labelled"], (t.append_column(RANKED, pc.is_in(t[ROW], top)) for t in tables)
        )
    for part in state.score_files + state.finding_files:
        storage.delete(part)
    return files


def append_csv(file: BinaryIO, table: pa.Table, header: bool = False) -> None:
    """With Arrow, as there may be millions of rows."""
    columns = []
    for column in table.columns:
        if pa.types.is_string(column.type):
            escaped = pc.replace_substring_regex(column, FORMULA.pattern, r"'\0")
            column = pc.if_else(pc.match_substring_regex(column, NUMBER), column, escaped)
        columns.append(column)
    safe = pa.table(columns, [str(spreadsheet_safe(name)) for name in table.column_names])
    pyarrow.csv.write_csv(safe, file, pyarrow.csv.WriteOptions(include_header=header))


def _write_findings(uri: str, tables: Iterator[pa.Table]) -> None:
    with storage.writing(uri) as path, path.open("wb") as file:
        file.write(f"{ROW},kind,columns,reason\n".encode("utf-8-sig"))
        for table in tables:
            append_csv(file, table)


def _score(score: float | None) -> float | None:
    return int(score) if score is not None and score.is_integer() else score


def read_parts(uris: list[str], columns: list[str] | None = None) -> Iterator[pa.Table]:
    for uri in uris:
        with storage.open_input(uri) as source:
            yield pq.ParquetFile(source).read(columns)


def _write_parquet(uri: str, tables: Iterator[pa.Table]) -> None:
    first = next(tables)
    with (
        storage.writing(uri) as path,
        pq.ParquetWriter(path, first.schema, use_dictionary=False) as writer,
    ):
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
