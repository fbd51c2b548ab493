"""Parquet, a few row groups at a time."""

from collections.abc import Iterator
from typing import IO

import pyarrow.parquet as pq

from avf.table.parquet import open_file
from avf_pipeline.sources.files.formats.columns import BATCH_BYTES, corruption, flat_tables
from avf_pipeline.sources.files.limits import MB
from avf_pipeline.sources.files.names import check_width
from avf_pipeline.sources.files.source import Batch, Source, Span

BATCH_CELLS = 2_000_000


def read(source: Source) -> Iterator[Batch]:
    with source.seekable() as stream, corruption("Parquet"):
        file = open_parquet(stream)
        for group in _groups(file.metadata, source.span):
            size = file.metadata.row_group(group)
            rows = min(
                BATCH_CELLS // max(1, size.num_columns),
                BATCH_BYTES * size.num_rows // max(1, size.total_byte_size),
            )
            for batch in file.iter_batches(max(1, rows), [group], use_threads=False):
                yield from (Batch(table, []) for table in flat_tables(batch))


def open_parquet(stream: IO[bytes]) -> pq.ParquetFile:
    """Dictionaries stay as they are: spelled out, a small one can fill the memory."""
    metadata = pq.read_metadata(stream)
    check_width(metadata.num_columns)
    first = metadata.row_group(0) if metadata.num_row_groups else None
    columns = [first.column(place) for place in range(first.num_columns)] if first else []
    return open_file(
        stream,
        metadata=metadata,
        read_dictionary=[
            place
            for place, column in enumerate(columns)
            if column.has_dictionary_page
            and column.physical_type == "BYTE_ARRAY"
            and not metadata.schema.column(place).max_repetition_level
        ],
        buffer_size=min(MB, 128 * MB // (metadata.num_columns + 1)),
        page_checksum_verification=True,
    )


def _groups(metadata: pq.FileMetaData, span: Span) -> range:
    """A span takes the same share of the row groups as it has of the bytes."""
    count = metadata.num_row_groups
    return range(count * span.start // span.size, count * span.stop // span.size)
