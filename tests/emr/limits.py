"""AWS's documented limits on a request. boto3 checks only types and minimums, and moto nothing."""

import math
import re

import botocore.session

MODELS = botocore.session.get_session()
ACTIVE_STEPS = 256
STEP_CHARACTERS = 10_240
NEW_ACCOUNT_VCPUS = 16
WORKER_GB = {1: (2, 8), 2: (4, 16), 4: (8, 30), 8: (16, 60), 16: (32, 120)}
"""By vCPUs, the least and the most memory of a Serverless worker."""


def violations(api, operation, request):
    shape = MODELS.get_service_model(api).operation_model(operation).input_shape
    return [*_against_model(request, shape, operation), *_against_guides(request)]


def properties(request):
    groups = request["configurationOverrides"].get("applicationConfiguration", ())
    return {key: value for group in groups for key, value in group["properties"].items()}


def worker(request, role):
    """The vCPUs and GB of a Serverless job's driver or executor, with EMR's defaults."""
    conf = properties(request)
    heap = int(conf.get(f"spark.{role}.memory", "14g")[:-1])
    overhead = float(conf.get(f"spark.{role}.memoryOverhead", f"{heap / 10}g")[:-1])
    return int(conf.get(f"spark.{role}.cores", 4)), heap + overhead


def most_used(request):
    """The vCPUs and GB that a Serverless job may grow to."""
    count = float(properties(request).get("spark.dynamicAllocation.maxExecutors", math.inf))
    sizes = zip(worker(request, "driver"), worker(request, "executor"), strict=True)
    return [driver + count * executor for driver, executor in sizes]


def _against_model(value, shape, path):
    rules = shape.metadata
    if shape.type_name == "structure":
        for name, member in value.items():
            yield from _against_model(member, shape.members[name], f"{path}.{name}")
        return
    if shape.type_name == "list":
        for item in value:
            yield from _against_model(item, shape.member, f"{path}[]")
    if shape.type_name == "map":
        for key, item in value.items():
            yield from _against_model(key, shape.key, f"{path} key")
            yield from _against_model(item, shape.value, f"{path}[{key}]")
    size = len(value) if isinstance(value, str | list | dict) else value
    if not rules.get("min", size) <= size <= rules.get("max", size):
        yield f"{path}: size {size} is out of range"
    if "enum" in rules and value not in rules["enum"]:
        yield f"{path}: {value!r} is not one of {rules['enum']}"
    # The patterns are Java's, which writes the upper planes as surrogate pairs.
    pattern = rules.get("pattern", "").replace(
        r"\uD800\uDC00-\uDBFF\uDFFF", "\U00010000-\U0010ffff"
    )
    if pattern and not re.fullmatch(pattern, value):
        yield f"{path}: {value!r} does not match {rules['pattern']}"


def _against_guides(request):
    """Limits that the API reference gives only in words."""
    for step in request.get("Steps", ()):
        jar = step["HadoopJarStep"]
        if sum(map(len, [jar["Jar"], *jar["Args"]])) > STEP_CHARACTERS:
            yield "a step is too long"
        if re.search(r"""["'$\\{}]""", "".join(jar["Args"])):
            yield "command-runner.jar is not documented to pass quotes or variables on"
    if driver := request.get("jobDriver", {}).get("sparkSubmit"):
        if re.search(r"""["'$\\{}\s]""", "".join(driver["entryPointArguments"])):
            yield "Serverless is not documented to pass quotes or spaces on"
        for role in ("driver", "executor"):
            cores, memory = worker(request, role)
            if not WORKER_GB[cores][0] <= memory <= WORKER_GB[cores][1]:
                yield f"no {role} has {cores} vCPUs and {memory} GB"
    if not 60 <= request.get("AutoTerminationPolicy", {}).get("IdleTimeout", 60) <= 604_800:
        yield "the idle time-out is out of range"
    if not 5 <= request.get("executionTimeoutMinutes", 5) <= 10_080:
        yield "the job's time-out is out of range"
    if request.get("mode") == "STREAMING" and request.get("executionTimeoutMinutes"):
        yield "a streaming job takes no time-out"
    instances = request.get("Instances", {})
    if {"InstanceGroups", "InstanceFleets"} <= instances.keys():
        yield "instance groups and fleets exclude each other"
