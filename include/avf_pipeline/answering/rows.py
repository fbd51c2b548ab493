"""Finds rows in the copy of a day's data that the store keeps."""

from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from avf.counting.roles import user_columns
from avf.options import ROW, STRAY_PREFIX, Options
from avf.results import MASK
from avf.table.chunks import Chunk
from avf.table.values import as_text
from avf_pipeline.analysis.views import cells_of
from avf_pipeline.sources.files.sensitive import named_columns
from avf_pipeline.stages.ingest.typed import load_converted
from avf_pipeline.store.manifest import Manifest, Record

ID_SEPARATOR = "\x1f"
Cells = dict[str, str]


class KeptRows:
    def __init__(self, ingested: Record, options: Options) -> None:
        converted = load_converted(ingested)
        self.rows, self.options = converted.rows(), converted.masking(options)
        self.columns = user_columns(self.rows.schema)

    def numbered(self, numbers: Sequence[int]) -> dict[int, Cells]:
        return dict(self._where(lambda chunk: np.isin(chunk.row_numbers(), numbers)))

    def with_ids(
        self, columns: Sequence[str], ids: pa.Array, found: set[str]
    ) -> Iterator[tuple[int, Cells]]:
        """The rows whose values in those columns are among `ids`. Adds the ids met to `found`."""

        def matches(chunk: Chunk) -> np.ndarray:
            own = ids_of(chunk, columns)
            matching = pc.is_in(own, ids)
            found.update(own.filter(matching).unique().to_pylist())
            return matching.to_numpy(zero_copy_only=False)

        return self._where(matches)

    def _where(self, test: Callable[[Chunk], np.ndarray]) -> Iterator[tuple[int, Cells]]:
        for chunk in self.rows.chunks:
            if len(positions := np.flatnonzero(test(chunk))):
                for batch in chunk.take(positions).to_batches(1000):
                    shown = cells_of(pa.table(batch), self.options)
                    kept = (row_cells(self.columns, cells) for cells in shown)
                    yield from zip(batch[ROW].to_pylist(), kept, strict=True)
            chunk.release()


def row_cells(
    columns: Sequence[str], cells: Sequence[str | None], hidden: Collection[str] = ()
) -> Cells:
    """What an answer keeps of a row, from its cells as a report shows them."""
    stripped = zip(columns, ((cell or "").strip() for cell in cells), strict=True)
    return {name: cell for name, cell in stripped if cell not in ("", MASK) and name not in hidden}


def sensitive_among(columns: Sequence[str], options: Options) -> set[str]:
    return {name for secret in options.sensitive for name in named_columns(columns, secret)}


def ingest_record(manifest: Manifest, keys: Sequence[str]) -> Record | None:
    """The one of those records that holds the day's rows, unless it was cleaned away."""
    records = filter(None, map(manifest.records.get, keys))
    return next((record for record in records if record.stage == "ingest" and record.done), None)


def ids_of(chunk: Chunk, columns: Sequence[str]) -> pa.Array:
    """Each row's values in those columns as one text, or null if one of them is missing."""
    texts = [
        pc.coalesce(as_text(chunk.column(name)), as_text(chunk.column(STRAY_PREFIX + name)))
        for name in columns
    ]
    return pc.binary_join_element_wise(*texts, ID_SEPARATOR)
