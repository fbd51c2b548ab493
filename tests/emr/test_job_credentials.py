"""A job that the worker starts outlives the keys of the connection's role."""

import datetime as dt
import json
import os
import pickle
import stat
from types import SimpleNamespace

import pytest

from avf import storage
from avf.errors import SettingError
from avf_pipeline.airflow.targets import job_credentials as renewal
from avf_pipeline.airflow.targets import require_shared_store
from avf_pipeline.cluster.launch.keys import SendingKeys
from avf_pipeline.settings import Dataset
from tests.emr.support import until

pytestmark = pytest.mark.emr


class Elsewhere:
    """An engine whose work travels as a pickle, and leaves no connection behind."""

    keeps_items = False

    def map(self, work, items, title=""):
        results = list(map(pickle.loads(pickle.dumps(work)), items))
        storage.disconnect_all()
        return results


def key_in_use(uri):
    from avf.storage.s3 import client_settings

    return client_settings(uri).access_key


@pytest.fixture
def job(emr, monkeypatch):
    """This process takes the job's environment, once the task has made it."""
    extra = {"role_arn": "arn:aws:iam::123456789012:role/lake", "endpoint_url": emr.endpoint}
    connection = {"conn_type": "aws", "login": "USER", "password": "secret", "extra": extra}
    monkeypatch.setenv("AIRFLOW_CONN_LAKE", json.dumps(connection))
    monkeypatch.setattr(renewal, "RENEW_SECONDS", 0.05)
    # As if the job looked again some minutes later.
    monkeypatch.setattr(renewal, "TOLD_LIFE", dt.timedelta(minutes=14))
    with renewal.job_credentials("lake") as made, monkeypatch.context() as patch:
        patch.setattr(os, "environ", made.environment)
        yield SimpleNamespace(folder=os.path.dirname(made.environment["AWS_CONFIG_FILE"]))
    assert not os.path.exists(os.path.dirname(made.environment["AWS_CONFIG_FILE"]))


def test_the_driver_and_distant_executors_get_new_keys(store, job, emr):
    assert stat.S_IMODE(os.stat(job.folder).st_mode) == 0o700
    engine = SendingKeys(Elsewhere())
    for key in (lambda: key_in_use(store), lambda: engine.map(key_in_use, [store])[0]):
        first = key()
        assert first.startswith("ASIA")
        until(lambda key=key, first=first: key() != first)
        emr.s3.expiries[first] = 0
        assert engine.map(storage.list_files, [store]) == [storage.list_files(store)] == [[]]


@pytest.mark.parametrize(
    ("name", "value", "service"),
    [("MWAA_HOME", "/usr/local/mwaa", "MWAA"), ("ASTRONOMER_ENVIRONMENT", "cloud", "Astronomer")],
)
def test_a_folder_is_no_store_where_tasks_share_no_disk(name, value, service, monkeypatch):
    local, shared = (Dataset(name="a", source="a", store=store) for store in ("/a", "s3://a"))
    monkeypatch.setenv("ASTRONOMER_ENVIRONMENT", "local")
    require_shared_store(local)
    monkeypatch.setenv(name, value)
    require_shared_store(shared)
    with pytest.raises(SettingError, match=f"on {service} the tasks share no disk"):
        require_shared_store(local)
