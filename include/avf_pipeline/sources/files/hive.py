"""Hive partitioning: a folder named `country=NO` gives its files a column."""

from urllib.parse import unquote

import pyarrow as pa

from avf import storage
from avf_pipeline.sources.files.names import tidy

Constants = tuple[tuple[str, str | None], ...]
"""Columns that have one value in every row of a file."""

MISSING = "__HIVE_DEFAULT_PARTITION__"


def partition_values(uri: str, pattern: str) -> Constants:
    """Of the folders between a source and one of its files.

    As in Spark, a folder that the source spells out gives no column: it is the same for all rows.
    """
    if storage.is_http(uri):
        return ()
    spelled_out = set(storage.absolute(pattern).split("/"))
    pairs = (name.partition("=") for name in uri.split("/")[:-1] if name not in spelled_out)
    found = {unquote(key): unquote(value) for key, equals, value in pairs if key and equals}
    return tuple((key, None if value == MISSING else value) for key, value in found.items())


def with_constants(table: pa.Table, constants: Constants) -> pa.Table:
    """A column that the file has itself is left as it is."""
    own = {name.casefold() for name in table.schema.names}
    names, _ = tidy(tuple(name for name, _ in constants))
    for name, (_, value) in zip(names, constants, strict=True):
        if name.casefold() not in own:
            table = table.append_column(name, pa.repeat(pa.scalar(value, pa.string()), len(table)))
    return table
