import pytest
from pydantic import ValidationError

from avf_pipeline.settings.spark import SparkSettings


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "serverless"}, "not one of local, emr, emr-cluster, emr-serverless"),
        ({"target": "emr-serverless"}, "needs application_id, job_role"),
        ({"cluster_id": "j-1"}, "cluster_id is for target emr-cluster, not local"),
        ({"conf": {"executor.memory": "4g"}}, "not a Spark property"),
        ({"conf": {"spark.hadoop.fs.s3a.secret.key": "hunter2"}}, "would show"),
        ({"conf": {"spark.executorEnv.AWS_SECRET_ACCESS_KEY": "hunter2"}}, "would show"),
        ({"conf": {"spark.ssl.keyPassword": "hunter2"}}, "would show"),
    ],
)
def test_a_wrong_setting_is_named_and_no_secret_is_echoed(settings, message):
    with pytest.raises(ValidationError, match=message) as raised:
        SparkSettings(**settings)
    assert "hunter2" not in str(raised.value)


def test_yaml_scalars_are_taken_as_spark_writes_them():
    spark = SparkSettings(python=3.11, conf={"spark.speculation": True, "spark.executor.cores": 4})
    assert spark.python == "3.11"
    assert spark.conf == {"spark.speculation": "true", "spark.executor.cores": "4"}


def test_the_environment_gives_the_master_of_data_sets_that_name_none(monkeypatch):
    monkeypatch.setenv("AVF_SPARK_MASTER", "spark://master:7077")
    assert not SparkSettings().on_this_machine
    assert SparkSettings(master="local[1]").on_this_machine
    assert SparkSettings(target="emr-cluster", cluster_id="j-1").on_emr
