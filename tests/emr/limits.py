"""AWS's documented limits on a request. boto3 checks only types and minimums, and moto nothing."""

import re

import botocore.session

MODELS = botocore.session.get_session()
ACTIVE_STEPS = 256
STEP_CHARACTERS = 10_240


def violations(api, operation, request):
    shape = MODELS.get_service_model(api).operation_model(operation).input_shape
    return [*_against_model(request, shape, operation), *_against_guides(request)]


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
    if not 60 <= request.get("AutoTerminationPolicy", {}).get("IdleTimeout", 60) <= 604_800:
        yield "the idle time-out is out of range"
    if not 5 <= request.get("executionTimeoutMinutes", 5) <= 10_080:
        yield "the job's time-out is out of range"
    if request.get("mode") == "STREAMING" and request.get("executionTimeoutMinutes"):
        yield "a streaming job takes no time-out"
    instances = request.get("Instances", {})
    if {"InstanceGroups", "InstanceFleets"} <= instances.keys():
        yield "instance groups and fleets exclude each other"
