"""Which kind of table a source is, if it is one. Each kind's library loads only when needed."""

from avf import storage
from avf.errors import SettingError
from avf_pipeline.settings import Recipe
from avf_pipeline.settings.source import CatalogTable, Query
from avf_pipeline.sources.layouts import ICEBERG, table_among
from avf_pipeline.sources.sql import FindDatabase, QueryTable
from avf_pipeline.sources.table import Table


def open_table(source: str | CatalogTable) -> Table | None:
    """None where the source is plain files."""
    if isinstance(source, CatalogTable):
        from avf_pipeline.sources.iceberg import IcebergTable

        return IcebergTable.in_catalog(source)
    uri = storage.absolute(source).rstrip("/")
    if storage.is_http(uri) or "*" in uri:
        return None
    if storage.stat(uri):
        named = table_among([uri])
        return _iceberg(named[0], [uri]) if named and named[1] == ICEBERG else None
    log = storage.join(uri, "_delta_log")
    if storage.stat(storage.join(log, "_last_checkpoint")) or storage.list_files(log):
        from avf_pipeline.sources.delta import DeltaTable

        return DeltaTable(uri)
    listed = (file.uri for file in storage.list_files(storage.join(uri, "metadata")))
    metadata = [file for file in listed if file.endswith(".metadata.json")]
    return _iceberg(uri, metadata) if metadata else None


def open_query(query: Query, recipe: Recipe, find_database: FindDatabase | None) -> Table:
    if not find_database:
        raise SettingError(f"source: {query} can run only where Airflow's connections are")
    masked = bool(recipe.options.sensitive)
    return QueryTable(query, find_database(query.conn_id), recipe.timezone, masked)


def _iceberg(folder: str, metadata_files: list[str]) -> Table:
    from avf_pipeline.sources.iceberg import IcebergTable

    return IcebergTable.at(folder, metadata_files)
