"""AWS credentials from an Airflow connection."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseHook
from airflow.sdk.exceptions import AirflowNotFoundException

from avf import storage
from avf.errors import SettingError
from avf.storage.connections import EVERYTHING

if TYPE_CHECKING:
    from airflow.providers.amazon.aws.hooks.base_aws import AwsBaseHook

    from avf.storage.s3_access import Access
    from avf_pipeline.cluster.emr.jobs import JobService
    from avf_pipeline.settings import Dataset
    from avf_pipeline.settings.spark import SparkSettings


def connect(dataset: Dataset) -> None:
    """Point `avf.storage` at the connections of this data set, and of no other."""
    storage.disconnect_all()
    if dataset.source_aws_conn_id:
        use_connection(dataset.source_aws_conn_id)
        for own in filter(None, (dataset.store, dataset.suite, dataset.spark.bundle)):
            use_connection(dataset.aws_conn_id, own)
    else:
        use_connection(dataset.aws_conn_id)


def use_connection(aws_conn_id: str | None, prefix: str = EVERYTHING) -> None:
    """Reach `prefix` through the connection. With none, boto3's default chain applies."""
    if storage.is_s3(prefix):
        storage.connect(prefix, _access(aws_conn_id) if aws_conn_id else None)


def _access(aws_conn_id: str) -> Access:
    from avf.storage.s3_access import Access

    hook = aws_hook(aws_conn_id, "s3")
    endpoint = hook.conn_config.get_service_endpoint_url("s3")
    return Access(hook.get_session(), endpoint, hook.config, hook.verify)


def emr_service(spark: SparkSettings, store: str, aws_conn_id: str | None) -> JobService:
    from avf_pipeline.cluster.emr.jobs import service_class

    service = service_class(spark.target)
    return service(aws_client(service.api, spark, aws_conn_id), spark, store)


def aws_client(api: str, spark: SparkSettings, aws_conn_id: str | None) -> Any:
    """A boto3 client in the region of the data set's EMR target."""
    from botocore.config import Config

    from avf_pipeline.cluster.emr.jobs import RETRIES, region_or_default

    hook = aws_hook(aws_conn_id, api, region_name=spark.region or None)
    # The connection's own client settings, such as a proxy, stay in force.
    config = Config(**RETRIES).merge(hook.config)
    return hook.get_client_type(region_or_default(hook.region_name), config)


def aws_hook(aws_conn_id: str | None, api: str, region_name: str | None = None) -> AwsBaseHook:
    from airflow.providers.amazon.aws.hooks.base_aws import AwsBaseHook

    try:
        # The hook would only warn of a missing connection, then act as some other identity.
        if aws_conn_id:
            BaseHook.get_connection(aws_conn_id)
    except AirflowNotFoundException:
        raise SettingError(f"aws_conn_id: Airflow has no connection {aws_conn_id!r}") from None
    return AwsBaseHook(aws_conn_id, client_type=api, region_name=region_name)
