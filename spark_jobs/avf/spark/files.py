"""A DataFrame that is just columns of Parquet files is read from the files, without the JVM."""

from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import types as T
from pyspark.sql.pandas.types import to_arrow_type

from avf import storage
from avf.counting.roles import user_columns
from avf.errors import StorageError
from avf.spark.engine import Spark
from avf.table.engine import Threads
from avf.table.rows import Part, Rows
from avf.table.values import is_text, plain_type

# Exact classes: Delta's format, for one, extends this one and hides deleted rows.
PARQUET = "org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat"
LISTED_FILES = "org.apache.spark.sql.execution.datasources.InMemoryFileIndex"
READ_ALIKE = (T.NumericType, T.BooleanType, T.StringType, T.DateType, T.TimestampNTZType)
"""The types whose values Arrow reads just as Spark does."""


class PlainFiles(NamedTuple):
    uris: list[str]
    """In the order of their names."""
    schema: pa.Schema


def rows_in_files(frame: DataFrame) -> Rows | None:
    if not (files := plain_files(frame)):
        return None
    parts = [Part(uri) for uri in files.uris]
    return Rows.from_parquet(parts, Spark(frame.sparkSession), files.schema)


def plain_files(frame: DataFrame) -> PlainFiles | None:
    """None unless they are sure to hold the DataFrame's rows."""
    fields = [frame.schema[name] for name in user_columns(frame.schema)]
    if not all(isinstance(field.dataType, READ_ALIKE) for field in fields):
        return None
    if not _is_plain_scan(frame) or not (uris := _reachable_files(frame)):
        return None
    schema = pa.schema({field.name: to_arrow_type(field.dataType) for field in fields})
    try:
        if not all(_holds(found, schema) for found in Threads(16).map(_schema_of, uris)):
            return None
    except (StorageError, pa.ArrowException):
        # Spark may have credentials, or a decryption key, that we lack.
        return None
    return PlainFiles(uris, schema)


def uri_of(file: str) -> str:
    """From the escaped address that Spark gives."""
    return unquote(file if storage.is_s3(file) else urlsplit(file).path)


def is_in_file_order(frame: DataFrame) -> bool:
    """Whether each row is made from one stored row, with none dropped or moved."""
    return _scan_of(frame) is not None


def _scan_of(frame: DataFrame) -> tuple[Any, Iterator[Any]] | None:
    """The relation that is read and the expressions over it, if the plan is no more than that."""
    # Over Spark Connect there is no plan to look at.
    if frame.isStreaming or "connect" in type(frame).__module__:
        return None
    plan = frame._jdf.queryExecution().optimizedPlan()
    columns: Iterator[Any] = iter(())
    if plan.nodeName() == "Project":
        listed, plan = plan.projectList(), plan.child()
        columns = map(listed.apply, range(listed.size()))
    return (plan.relation(), columns) if plan.nodeName() == "LogicalRelation" else None


def _is_plain_scan(frame: DataFrame) -> bool:
    if not (scan := _scan_of(frame)):
        return False
    files, columns = scan
    if any(column.nodeName() != "AttributeReference" for column in columns):
        return False
    return (
        files.getClass().getSimpleName() == "HadoopFsRelation"
        and files.fileFormat().getClass().getName() == PARQUET
        and files.location().getClass().getName() == LISTED_FILES
        and not set(files.partitionSchema().fieldNames()) & set(frame.columns)
        # A file that is named twice is read twice, but `inputFiles` has it once.
        and files.location().allFiles().size() == len(frame.inputFiles())
        and files.location().rootPaths().distinct().size() == files.location().rootPaths().size()
    )


def _reachable_files(frame: DataFrame) -> list[str] | None:
    on_this_machine = frame.sparkSession.sparkContext._jsc.isLocal()
    files = frame.inputFiles()
    if all(storage.is_s3(file) or (file.startswith("file:") and on_this_machine) for file in files):
        return sorted(map(uri_of, files))
    return None


def _schema_of(uri: str) -> pa.Schema:
    with storage.open_input(uri) as file:
        return pq.read_schema(file)


def _holds(found: pa.Schema, wanted: pa.Schema) -> bool:
    kinds = {f.name: pa.string() if is_text(f.type) else plain_type(f.type) for f in found}
    is_flat = not any(map(pa.types.is_nested, kinds.values()))
    return is_flat and all(kinds.get(field.name) == field.type for field in wanted)
