"""The CloudFormation template and the Compose file, as far as they can be checked unlaunched."""

import json
import re
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from botocore import xform_name

from avf_pipeline.cluster import emr
from tests.emr.harness import TEMPLATE_APPLICATION
from tests.emr.limits import MODELS, NEW_ACCOUNT_VCPUS

ROOT = Path(__file__).parents[2]
TEMPLATE = ROOT / "deploy" / "cloudformation.yaml"
COMPOSE = ROOT / "docker-compose.yaml"
WRITE_ENV = [sys.executable, ROOT / "deploy" / "compose" / "write_env.py"]


def test_the_template_passes_cfn_lint():
    from cfnlint.api import lint

    assert lint(TEMPLATE.read_text(), regions=["us-east-1"]) == []


def test_the_template_allows_the_emr_calls_that_the_code_makes_and_no_others():
    source = "".join(path.read_text() for path in Path(emr.__path__[0]).glob("*.py"))
    called = set(re.findall(r'(?:client\.|named\(\s*[^,]+, ")(\w+)', source))
    needed = {
        f"{prefix}:{operation}"
        for api, prefix in {"emr": "elasticmapreduce", "emr-serverless": "emr-serverless"}.items()
        for operation in MODELS.get_service_model(api).operation_names
        if xform_name(operation) in called
    }
    allowed = re.findall(r"\b(?:elasticmapreduce|emr-serverless):[A-Z*]\w*", TEMPLATE.read_text())
    # RunJobFlow tags the cluster that it starts, and sets its idle time-out.
    implied = {"elasticmapreduce:AddTags", "elasticmapreduce:PutAutoTerminationPolicy"}
    assert set(allowed) == needed | implied


def test_the_simulated_application_is_the_templates_and_fits_a_new_account():
    from cfnlint.decode.cfn_yaml import load

    default = {name: p["Default"] for name, p in load(TEMPLATE)["Parameters"].items()}
    assert default["MaximumCores"] <= NEW_ACCOUNT_VCPUS
    assert list(TEMPLATE_APPLICATION.values()) == [
        {"cpu": f"{default['MaximumCores']} vCPU", "memory": f"{default['MaximumMemoryGB']} GB"},
        {"maxConcurrentRuns": default["ConcurrentJobs"]},
    ]


@pytest.mark.parametrize(
    ("policy", "actions"),
    [
        ("JobPolicy", "kms:Decrypt glue:GetTable kafka-cluster:Connect kafka-cluster:ReadData"),
        ("AirflowPolicy", "kms:Decrypt glue:GetTable servicequotas:GetServiceQuota"),
    ],
)
def test_each_identity_may_reach_its_sources(policy, actions):
    from cfnlint.decode.cfn_yaml import load

    document = json.dumps(load(TEMPLATE)["Resources"][policy])
    assert [action for action in actions.split() if f'"{action}"' not in document] == []


def test_every_service_is_pinned_checked_and_on_loopback():
    for name, service in yaml.safe_load(COMPOSE.read_text())["services"].items():
        assert "build" in service or re.search(r":\d+\.\d+", service["image"]), name
        assert "healthcheck" in service or service["restart"] == "no", name
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ())), name
        for key, value in service.get("environment", {}).items():
            if re.search(r"(PASSWORD|SECRET|KEY|KEY_ID|CONN)$", key):
                assert re.search(r"\$\{AVF_\w+(\}|:\?)", value), key


def test_secrets_are_made_once_for_each_variable_that_needs_one(tmp_path):
    subprocess.run(WRITE_ENV, cwd=tmp_path, check=True)
    written = (tmp_path / ".env").read_text()
    assert stat.S_IMODE((tmp_path / ".env").stat().st_mode) == 0o600
    required = re.findall(r"\$\{(\w+):\?", COMPOSE.read_text())
    assert set(re.findall(r"^(\w+)=", written, re.MULTILINE)) == set(required)
    assert subprocess.run(WRITE_ENV, cwd=tmp_path).returncode == 1
    assert (tmp_path / ".env").read_text() == written


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="docker-compose is not installed")
def test_compose_accepts_the_file_with_secrets_and_refuses_it_without(tmp_path):
    command = ["docker-compose", "-f", COMPOSE, "--env-file", ".env", "config", "--format", "json"]
    (tmp_path / ".env").touch()
    refused = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert refused.returncode
    assert "write_env.py" in refused.stderr
    (tmp_path / ".env").unlink()
    subprocess.run(WRITE_ENV, cwd=tmp_path, check=True)
    assert "scheduler" in json.loads(subprocess.check_output(command, cwd=tmp_path))["services"]
