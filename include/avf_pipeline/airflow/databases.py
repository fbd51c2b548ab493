"""The database behind an Airflow connection."""

from airflow.sdk import BaseHook
from airflow.sdk.exceptions import AirflowException, AirflowNotFoundException

from avf.errors import SettingError
from avf_pipeline.sources.sql import Database


def find_database(conn_id: str) -> Database:
    from airflow.providers.common.sql.hooks.sql import DbApiHook

    try:
        connection = BaseHook.get_connection(conn_id)
    except AirflowNotFoundException:
        raise SettingError(f"source.conn_id: Airflow has no connection {conn_id!r}") from None
    kind = f"source.conn_id: {conn_id!r} is of type {connection.conn_type}"
    try:
        hook = connection.get_hook()
    except (AirflowException, ImportError):
        raise SettingError(f"{kind}, whose Airflow provider is not installed") from None
    if not isinstance(hook, DbApiHook):
        raise SettingError(f"{kind}, which is not an SQL database")
    return Database(hook.get_conn, [connection.password or ""])
