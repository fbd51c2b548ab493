"""Spark sends 10,000 rows at a time, too few to repay the kernel's cost for each column."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

GATHERED_BYTES = 32 << 20


def gathered(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """The same rows in fewer tables, none of them empty."""
    held: list[pa.Table] = []
    size = 0
    for table in tables:
        if len(table):
            held.append(table)
            size += table.get_total_buffer_size()
        if size >= GATHERED_BYTES:
            yield pa.concat_tables(held)
            held, size = [], 0
    if held:
        yield pa.concat_tables(held)
