"""Arrow IPC files and streams, also known as Feather."""

from collections.abc import Iterator

import pyarrow as pa

from avf_pipeline.sources.files.formats.columns import corruption, flat_tables
from avf_pipeline.sources.files.names import check_width
from avf_pipeline.sources.files.source import Batch, Source


def read(source: Source) -> Iterator[Batch]:
    with source.seekable() as stream, corruption("Arrow"):
        is_stream = stream.read(4) == b"\xff" * 4
        stream.seek(0)
        options = pa.ipc.IpcReadOptions(use_threads=False)
        if is_stream:
            reader = batches = pa.ipc.open_stream(stream, options=options)
        else:
            reader = pa.ipc.open_file(stream, options=options)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        check_width(len(reader.schema))
        for batch in batches:
            # Unlike Parquet's, this reader trusts the offsets in the file.
            batch.validate(full=True)
            yield from (Batch(table, []) for table in flat_tables(batch))
