"""What a stream writes: JSON Lines files of outliers and of dead letters.

One unit of input, a file or a run of messages, always has the same name. Its files appear whole or
not at all, so doing a unit again after a crash replaces them and adds no row.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from pydantic import BaseModel
from pydantic_core import to_json

from avf import storage
from avf.options import RESERVED_PREFIX, ROW, SCORE, STRAY_PREFIX
from avf.results import MASK
from avf.scoring.flagging import EXPLAINED_AT_ONCE, OUTLIER, REASON, flag
from avf.table.chunks import Chunk
from avf.table.values import as_text, counted, is_time
from avf_pipeline.stream.models import ActiveModel, with_masks

OUTLIERS = "outliers"
DEAD_LETTERS = "dead-letters"


class Progress(BaseModel):
    rows: int = 0
    outliers: int = 0
    dead_letters: int = 0
    warnings: list[str] = []

    @classmethod
    def total(cls, parts: Iterable["Progress"]) -> "Progress":
        total = cls()
        for part in parts:
            total.rows += part.rows
            total.outliers += part.outliers
            total.dead_letters += part.dead_letters
            total.warnings += part.warnings
        return total

    def __str__(self) -> str:
        return (
            f"{counted(self.rows)} scored: {counted(self.outliers, 'outlier')}, "
            f"{counted(self.dead_letters, 'dead letter')}"
        )


class Sink:
    def __init__(self, out: str, unit: str, baseline: ActiveModel, files: ExitStack) -> None:
        self.progress = Progress()
        self._out, self._unit, self._baseline = out, unit, baseline
        self._files = files
        self._open: dict[str, BinaryIO] = {}

    def score(self, chunk: Chunk, source: str, first_row: int = 0) -> None:
        """Write the outliers among the rows whose `avf_row` is `first_row` or more."""
        wanted = chunk.row_numbers() >= first_row
        if not wanted.any():
            return
        hidden = self._baseline.hidden_in(chunk)
        flags = flag(with_masks(self._baseline.model, hidden), chunk)
        found = np.flatnonzero(flags[OUTLIER].to_numpy() & wanted)
        self.progress.rows += int(wanted.sum())
        self.progress.outliers += len(found)
        origin = {"avf_model": self._baseline.name, "avf_source": source}
        for at in range(0, len(found), EXPLAINED_AT_ONCE):
            positions = found[at : at + EXPLAINED_AT_ONCE]
            verdicts = flags.select([SCORE, REASON]).take(positions).to_pylist()
            for verdict, row in zip(
                verdicts, self._shown(chunk.take(positions), hidden), strict=True
            ):
                self._write(OUTLIERS, verdict | origin | row)

    def reject(
        self,
        source: str,
        cause: str,
        row: int | None = None,
        line: int | None = None,
        text: str | None = None,
    ) -> None:
        """Without a row, the whole source is rejected."""
        if text and self._baseline.sensitive:
            text = MASK
        self.progress.dead_letters += 1
        letter = {"avf_source": source, ROW: row, "line": line, "cause": cause, "text": text}
        self._write(DEAD_LETTERS, letter)

    def _shown(self, rows: pa.Table, hidden: set[str]) -> Iterator[dict[str, Any]]:
        """As they came: with the words that stood where a number could not be read."""
        columns = {ROW: rows[ROW].to_pylist()}
        for name in rows.schema.names:
            if name.startswith(RESERVED_PREFIX):
                continue
            if name in hidden:
                columns[name] = [MASK] * len(rows)
                continue
            column = rows[name]
            columns[name] = (as_text(column) if _is_temporal(column.type) else column).to_pylist()
            if rows.schema.get_field_index(STRAY_PREFIX + name) >= 0:
                pairs = zip(rows[STRAY_PREFIX + name].to_pylist(), columns[name], strict=True)
                columns[name] = [value if stray is None else stray for stray, value in pairs]
        return (
            dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)
        )

    def _write(self, folder: str, record: Mapping[str, Any]) -> None:
        if folder not in self._open:
            uri = storage.join(self._out, folder, f"{self._unit}.jsonl")
            path = self._files.enter_context(storage.writing(uri))
            self._open[folder] = self._files.enter_context(path.open("wb"))
        self._open[folder].write(to_json(record, inf_nan_mode="strings", bytes_mode="hex") + b"\n")


@contextmanager
def sink(out: str, unit: str, baseline: ActiveModel) -> Iterator[Sink]:
    """Its files appear when the block ends, and only if it ends without an error."""
    with ExitStack() as files:
        yield Sink(out, unit, baseline, files)


def _is_temporal(kind: pa.DataType) -> bool:
    return is_time(kind) or pa.types.is_date(kind)
