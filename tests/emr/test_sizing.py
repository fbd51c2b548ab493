"""A job is sized by its input, and stays within its share of the application."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from avf_pipeline.cluster.emr import sizing
from avf_pipeline.cluster.emr.capacity import Capacity
from avf_pipeline.cluster.emr.sizing import Workload
from tests.emr import limits
from tests.emr.harness import TEMPLATE_APPLICATION
from tests.emr.support import Attempt, create_target
from tests.pipeline.support import Project, day, prepare

pytestmark = pytest.mark.emr
NODE_MB, YARN_MASTER_MB = 11_712, 896


def request(conf):
    return {"configurationOverrides": {"applicationConfiguration": [{"properties": conf}]}}


@pytest.mark.parametrize(
    ("keys", "cells_per_executor", "used"),
    [({}, 10**9, [4, 13]), ({}, 500, [6, 18]), ({"worker_limit_mb": 0}, 10**9, [8, 35])],
    ids=["small", "large", "not yet read"],
)
def test_a_job_is_sized_from_its_day(
    keys, cells_per_executor, used, tmp_path, store, emr, script, scripted_bundle, monkeypatch
):
    monkeypatch.setattr(sizing, "CELLS_PER_EXECUTOR", cells_per_executor)
    spark = create_target("emr-serverless") | {"bundle": scripted_bundle}
    project = Project(tmp_path, store, spark=spark, baseline={"days": 0}, **keys).fill(1, 1)
    Attempt(project.dataset, prepare(project.dataset, day(1))).start().finish()
    assert list(map(limits.most_used, emr.sent("StartJobRun"))) == [used]


@given(
    st.integers(1, 8),
    st.integers(4, 200),
    st.integers(17, 900),
    st.integers(0, 10**12),
    st.booleans(),
)
def test_as_many_jobs_as_may_run_fit_the_application(runs, cores, memory, cells, ingests):
    capacity = Capacity(runs * cores, runs * memory, 10**6, runs)
    used_cores, used_memory = limits.most_used(request(capacity.conf(Workload(cells, ingests), {})))
    assert used_cores <= cores
    assert used_memory <= memory


def test_the_users_own_sizes_and_counts_are_not_mixed_with_ours():
    capacity = Capacity.of(TEMPLATE_APPLICATION, max_parallel=3)
    large = Workload(ingests=True)
    sized = request(capacity.conf(large, {"spark.executor.memory": "20g"}))
    assert limits.worker(sized, "executor") == (4, 22)
    assert limits.most_used(sized)[0] <= 8
    counted = capacity.conf(large, {"spark.executor.instances": "10"})
    assert not [key for key in counted if "dynamicAllocation" in key]


@pytest.mark.parametrize("ingests", [False, True])
def test_an_executor_fits_the_default_node_and_most_of_it_is_for_python(ingests):
    sized = request(conf := Workload(ingests=ingests).conf({}))
    _, memory = limits.worker(sized, "executor")
    assert memory * 1024 + YARN_MASTER_MB <= NODE_MB
    assert int(conf["spark.executor.memoryOverhead"][:-1]) >= 0.8 * memory
