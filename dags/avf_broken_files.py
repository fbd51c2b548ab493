"""Holds no DAG. It shows each data set file that does not load as an import error in Airflow."""

from avf.errors import SettingError
from avf_pipeline.airflow import policy
from avf_pipeline.settings import load_datasets

_, broken = load_datasets(policy.project(__file__))
if broken:
    raise SettingError("\n".join(str(error) for error in broken.values()))
