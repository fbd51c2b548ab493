"""Credentials from an Airflow connection, for this process and for the job it starts."""

from __future__ import annotations

from typing import TYPE_CHECKING

from airflow.sdk import BaseHook
from airflow.sdk.exceptions import AirflowNotFoundException
from airflow.sdk.log import mask_secret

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
    """Point `avf.storage` at the connections of a data set, for its source and its store."""
    use_connection(dataset.aws_conn_id)
    use_connection(dataset.aws_conn_id, dataset.store)


def use_connection(aws_conn_id: str | None, prefix: str = EVERYTHING) -> None:
    """Reach `prefix` through the connection. With none, boto3's default chain applies."""
    if storage.is_s3(prefix):
        storage.connect(prefix, _access(aws_conn_id) if aws_conn_id else None)


def _access(aws_conn_id: str) -> Access:
    from avf.storage.s3_access import Access

    hook = _hook(aws_conn_id, "s3")
    endpoint = hook.conn_config.get_service_endpoint_url("s3")
    return Access(hook.get_session(), endpoint, hook.config, hook.verify)


def job_environment(aws_conn_id: str | None) -> dict[str, str]:
    """The variables that give another process the connection's identity and endpoint."""
    if not aws_conn_id:
        return {}
    hook = _hook(aws_conn_id, "s3")
    config = hook.conn_config
    variables = {
        "AWS_DEFAULT_REGION": config.region_name,
        "AWS_ENDPOINT_URL_S3": config.get_service_endpoint_url("s3"),
    }
    # A connection with no identity of its own leaves the job to the default chain, which refreshes.
    if config.aws_access_key_id or config.role_arn or config.profile_name:
        keys = hook.get_session().get_credentials().get_frozen_credentials()
        for secret in filter(None, (keys.secret_key, keys.token)):
            mask_secret(secret)
        variables |= {
            "AWS_ACCESS_KEY_ID": keys.access_key,
            "AWS_SECRET_ACCESS_KEY": keys.secret_key,
            "AWS_SESSION_TOKEN": keys.token or "",
        }
    return {name: value for name, value in variables.items() if value is not None}


def emr_service(spark: SparkSettings, store: str, aws_conn_id: str | None) -> JobService:
    from botocore.config import Config

    from avf_pipeline.cluster.emr.jobs import RETRIES, service_class

    service = service_class(spark.target)
    hook = _hook(aws_conn_id, service.api, region_name=spark.region or None)
    # The connection's own client settings, such as a proxy, stay in force.
    config = Config(**RETRIES).merge(hook.config)
    return service(hook.get_client_type(hook.region_name, config), spark, store)


def _hook(aws_conn_id: str | None, api: str, region_name: str | None = None) -> AwsBaseHook:
    from airflow.providers.amazon.aws.hooks.base_aws import AwsBaseHook

    try:
        # The hook would only warn of a missing connection, then act as some other identity.
        if aws_conn_id:
            BaseHook.get_connection(aws_conn_id)
    except AirflowNotFoundException:
        raise SettingError(f"aws_conn_id: Airflow has no connection {aws_conn_id!r}") from None
    return AwsBaseHook(aws_conn_id, client_type=api, region_name=region_name)
