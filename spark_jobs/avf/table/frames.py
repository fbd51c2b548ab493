"""A caller's pandas, Polars or Arrow table: its columns as Arrow, and the same with more added."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Protocol

import pyarrow as pa

from avf.errors import DataError
from avf.table.casts import countable
from avf.table.values import plain_type, whole


class Frame(Protocol):
    names: list[str]

    def column(self, name: str) -> pa.Array | pa.ChunkedArray: ...

    def with_columns(self, added: pa.Table) -> Any:
        """A new table of the caller's kind, in which these replace any of the same names."""


def frame_of(table: Any) -> Frame:
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(table).__mro__}
    if ("pandas", "DataFrame") in kinds:
        return _Pandas(table)
    if ("polars", "DataFrame") in kinds:
        return _Polars(table)
    if isinstance(table, pa.Table | pa.RecordBatch):
        return _Arrow(table)
    hint = "; use avf.spark.AVF for Spark" if ("pyspark", "DataFrame") in kinds else ""
    raise TypeError(f"expected a pandas, Polars or Arrow table, not {type(table).__name__}{hint}")


def to_arrow(frame: Frame, names: Sequence[str]) -> pa.Table:
    check_columns(frame.names, names)
    return pa.table({name: countable(frame.column(name)) for name in names})


def check_columns(present: Sequence[str], needed: Sequence[str]) -> None:
    """An absent column would be scored as missing in every row, and flag them all."""
    times = Counter(present)
    if absent := [name for name in needed if not times[name]]:
        raise DataError(f"the table lacks columns that the model scores: {_listed(absent)}")
    if repeated := [name for name in dict.fromkeys(needed) if times[name] > 1]:
        raise DataError(f"more than one column is named {_listed(repeated)}; rename them")


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:10])) + (", ..." if len(names) > 10 else "")


class _Arrow:
    def __init__(self, table: pa.Table | pa.RecordBatch) -> None:
        self.table, self.names = table, table.schema.names

    def column(self, name: str) -> pa.Array | pa.ChunkedArray:
        return self.table[name]

    def with_columns(self, added: pa.Table) -> pa.Table | pa.RecordBatch:
        table = self.table.drop_columns([n for n in added.schema.names if n in self.names])
        for field, column in zip(added.schema, added.columns, strict=True):
            table = table.append_column(field, whole(column))
        return table


class _Polars:
    def __init__(self, table: Any) -> None:
        self.table, self.names = table, table.columns

    def column(self, name: str) -> pa.Array:
        import polars

        column = self.table.get_column(name)
        if column.dtype == polars.Object:
            return pa.array([None if cell is None else str(cell) for cell in column], pa.string())
        if column.dtype in (polars.Int128, polars.UInt128):
            # Arrow has no such type.
            narrow = column.cast(polars.Int64, strict=False)
            fits = narrow.null_count() == column.null_count()
            column = narrow if fits else column.cast(polars.String)
        return column.to_arrow()

    def with_columns(self, added: pa.Table) -> Any:
        import polars

        return self.table.with_columns(polars.DataFrame(added).get_columns())


class _Pandas:
    def __init__(self, table: Any) -> None:
        self.table, self.names = table, [str(name) for name in table.columns]

    def column(self, name: str) -> pa.Array | pa.ChunkedArray:
        column = self.table.iloc[:, self.names.index(name)]
        try:
            array = pa.array(column, from_pandas=True)
            if not isinstance(plain_type(array.type), pa.ExtensionType):
                return array
        except (pa.ArrowException, OverflowError):
            pass
        # Mixed Python objects, and pandas' own periods and intervals, are known by their text.
        texts = column.astype(object).map(str, na_action="ignore")
        return pa.array(texts, pa.large_string(), from_pandas=True)

    def with_columns(self, added: pa.Table) -> Any:
        columns = added.to_pandas().set_axis(self.table.index)
        return self.table.assign(**{name: columns[name] for name in columns})
