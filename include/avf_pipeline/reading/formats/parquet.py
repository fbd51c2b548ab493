"""Parquet, a few row groups at a time."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from avf_pipeline.reading.formats.columns import flat_table
from avf_pipeline.reading.limits import MB, Unreadable
from avf_pipeline.reading.names import check_width
from avf_pipeline.reading.source import Batch, Source, Span

BATCH_CELLS = 2_000_000
BATCH_BYTES = 32 * MB


def read(source: Source) -> Iterator[Batch]:
    with source.seekable() as stream, corruption():
        file = pq.ParquetFile(
            stream, pre_buffer=False, buffer_size=MB, page_checksum_verification=True
        )
        check_width(file.metadata.num_columns)
        for group in _groups(file.metadata, source.span):
            size = file.metadata.row_group(group)
            rows = min(
                BATCH_CELLS // max(1, size.num_columns),
                BATCH_BYTES * size.num_rows // max(1, size.total_byte_size),
            )
            for batch in file.iter_batches(max(1, rows), [group], use_threads=False):
                yield Batch(flat_table(batch), [])


@contextmanager
def corruption() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
        # Arrow reports bad pages as OSError too, but without the number that the system gives.
        if getattr(error, "errno", None):
            raise
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise Unreadable(f"the Parquet file is cut short or corrupt ({cause})") from None


def _groups(metadata: pq.FileMetaData, span: Span) -> range:
    """A span takes the same share of the row groups as it has of the bytes."""
    count = metadata.num_row_groups
    return range(count * span.start // span.size, count * span.stop // span.size)
