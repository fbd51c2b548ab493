"""Parquet that needs no change is used where it lies. Only footers and a few cells are read."""

from collections.abc import Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from avf.table.engine import Engine, Threads
from avf.table.rows import Part
from avf.table.values import is_text, plain_type
from avf_pipeline.outcome import InputFile
from avf_pipeline.settings.read import ReadSettings
from avf_pipeline.sources.files.cells.decide import TEXT, decide
from avf_pipeline.sources.files.cells.spellings import Spellings
from avf_pipeline.sources.files.converted import Converted, pack
from avf_pipeline.sources.files.formats.columns import corruption, is_flat
from avf_pipeline.sources.files.formats.parquet import open_parquet
from avf_pipeline.sources.files.limits import MB
from avf_pipeline.sources.files.names import tidy
from avf_pipeline.sources.files.source import Span, open_source

MANY_FILES = 64
SAMPLE_ROWS = 2048
LONGEST_VALUE = 200


def use_in_place(files: Sequence[Span], settings: ReadSettings, engine: Engine) -> Converted | None:
    """None where the files have to be written anew, or are so many and small that it pays."""
    is_scattered = len(files) > MANY_FILES and sum(file.size for file in files) < len(files) * MB
    if is_scattered or settings.types or settings.missing:
        return None
    inspect = partial(_inspect, settings)
    first = inspect(files[0])
    if first is None:
        return None
    rest = (engine if len(files) > MANY_FILES else Threads()).map(inspect, files[1:], "Opening")
    done = Converted(packed_schema=pack(first[0]))
    for file, found in zip(files, [first, *rest], strict=True):
        if found is None or found[0] != first[0]:
            return None
        done.inputs.append(InputFile(name=file.name, first_row=done.received, rows=found[1]))
        if found[1]:
            done.parts.append(Part(file.uri, done.received))
        done.received += found[1]
    return done


def _inspect(settings: ReadSettings, file: Span) -> tuple[pa.Schema, int] | None:
    """The columns and the number of rows of a file that can stay as it is."""
    if not file.size or file.constants:
        return None
    with open_source(file, settings, {}) as source:
        if source.format.name != "parquet" or not source.stream.seekable():
            return None
        with corruption("Parquet"):
            parquet = open_parquet(source.stream)
            schema = parquet.schema_arrow
            names = tuple(schema.names)
            if not names or tidy(names)[0] != names or not all(map(is_flat, schema.types)):
                return None
            text = [field.name for field in schema if is_text(field.type)]
            if text and not _stays_text(parquet, text, settings):
                return None
    plain = [(f.name, pa.string() if is_text(f.type) else plain_type(f.type)) for f in schema]
    return pa.schema(plain), parquet.metadata.num_rows


def _stays_text(parquet: pq.ParquetFile, names: list[str], settings: ReadSettings) -> bool:
    """Numbers or dates stored as text are typed, as they would be in a CSV file."""
    count = parquet.metadata.num_row_groups
    groups = sorted({0, count // 2, count - 1}) if count else []
    heads = (parquet.iter_batches(SAMPLE_ROWS, [g], names, use_threads=False) for g in groups)
    batches = [batch for head in heads if (batch := next(head, None)) is not None]
    for name in names:
        sample = [batch[name] for batch in batches if batch[name].null_count < len(batch)]
        if not sample:
            sample = parquet.read([name], use_threads=False)[name].drop_null()[:SAMPLE_ROWS].chunks
        text = pa.chunked_array(map(_shortened, sample), pa.string()).combine_chunks()
        evidence = Spellings(text, settings.date_format, None).evidence
        if len(text) and decide({name: evidence}, settings)[name] != TEXT:
            return False
    return True


def _shortened(text: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(text.type):
        used = text.indices.dictionary_encode()
        return _shortened(text.dictionary.take(used.dictionary)).take(used.indices)
    return pc.utf8_slice_codeunits(text.cast(pa.string()), 0, LONGEST_VALUE)
