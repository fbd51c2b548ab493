"""One reader for each format in `avf_pipeline.settings.formats`."""

from collections.abc import Iterator
from importlib import import_module

from avf_pipeline.sources.files.source import Batch, Source


def read_batches(source: Source) -> Iterator[Batch]:
    return import_module(f"{__name__}.{source.format.module}").read(source)
