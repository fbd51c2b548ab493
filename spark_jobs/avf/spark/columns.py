"""Spark's columns, in the types in which they cross from the JVM to Python."""

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

_AS_THEY_ARE = (
    T.NumericType,
    T.BooleanType,
    T.BinaryType,
    T.DateType,
    T.TimestampNTZType,
    T.DayTimeIntervalType,
)


def named(name: str) -> Column:
    """Quoted, or Spark would take a dot in the name for a step into a struct."""
    return F.col("`" + name.replace("`", "``") + "`")


def is_nested(kind: T.DataType) -> bool:
    nested = T.ArrayType | T.MapType | T.StructType | T.UserDefinedType
    return isinstance(kind, nested) or kind.typeName() == "variant"


def for_arrow(field: T.StructField) -> Column:
    column = named(field.name)
    if isinstance(field.dataType, T.TimestampType):
        # The time on the session's clock, which is the one that Spark shows.
        return column.cast(T.TimestampNTZType())
    return column if isinstance(field.dataType, _AS_THEY_ARE) else column.cast("string")
