"""Hosted Airflow services, whose tasks each run on a machine of their own."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from avf import storage
from avf.errors import SettingError

if TYPE_CHECKING:
    from avf_pipeline.settings import Dataset


def require_shared_store(dataset: Dataset) -> None:
    if storage.is_local(dataset.store) and (service := _hosted_service()):
        raise SettingError(
            f"store: {dataset.store} is a folder, and on {service} the tasks share no disk; "
            "set `store` or AVF_STORE to an s3:// address"
        )


def _hosted_service() -> str | None:
    if os.getenv("MWAA_HOME") or os.getenv("AIRFLOW_ENV_NAME"):
        return "MWAA"
    return "Astronomer" if os.getenv("ASTRONOMER_ENVIRONMENT") == "cloud" else None
