"""From a YAML file to a `Dataset`, or to a short message that says what is wrong."""

import dataclasses
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError

from avf import storage
from avf.errors import AvfError, SettingError, did_you_mean
from avf.options import Options
from avf_pipeline.settings.dataset import Dataset
from avf_pipeline.settings.project import DATASETS, SUITES, default_store, project_folder

PACKAGE = "package://"
OPTIONS = {field.name: field for field in dataclasses.fields(Options)}


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as typed, for pydantic: to YAML, `no` is false, `007` is 7 and `9:30` 570."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, test) for tag, test in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for key, _ in reversed(node.value):
            if keys.count(key.value) > 1:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is set twice", key.start_mark)
        return super().construct_mapping(node, deep)


def load_dataset(path: str | Path) -> Dataset:
    path = Path(os.path.abspath(path))
    content = storage.read_bytes(str(path))
    if content is None:
        raise SettingError(f"{path}: no such data set file")
    name = re.sub(r"[^A-Za-z0-9_.-]+", "_", path.stem).strip("_.-")
    project = project_folder(path.parent)
    try:
        dataset = parse_dataset({"name": name} | _keys_of(content), project)
    except SettingError as error:
        raise SettingError(f"{path}: {error}") from None
    shown = path.relative_to(project) if path.is_relative_to(project / DATASETS) else path
    return dataset.model_copy(update={"file": str(shown)})


def load_datasets(project: Path | None = None) -> tuple[list[Dataset], dict[Path, AvfError]]:
    """The project's data sets and, apart, its broken files. AVF_DATASET names one file instead."""
    folder = (project or project_folder()) / DATASETS
    only = os.getenv("AVF_DATASET")
    paths = (
        [Path(only)] if only else sorted([*folder.glob("[!.]*.yaml"), *folder.glob("[!.]*.yml")])
    )
    found: dict[str, Dataset] = {}
    broken: dict[Path, AvfError] = {}
    for path in paths:
        try:
            dataset = load_dataset(path)
            if dataset.name in found:
                raise SettingError(f"{path}: another data set is named {dataset.name} too")
            found[dataset.name] = dataset
        except AvfError as error:
            broken[path] = error
    return list(found.values()), broken


def parse_dataset(keys: Mapping[str, Any], project: Path) -> Dataset:
    """From the keys of a data set file. Relative paths start at the project's folder."""
    if "options" in keys:
        raise SettingError("options is not a setting: write its keys at the top level")
    if "file" in keys:
        raise SettingError("file is not a setting; did you mean 'source'?")
    given = {key: value for key, value in keys.items() if value is not None}
    fields = {key: value for key, value in given.items() if key not in OPTIONS}
    fields["options"] = {key: _option(key, given[key]) for key in given if key in OPTIONS}
    try:
        dataset = Dataset.model_validate({"store": ""} | fields)
    except ValidationError as error:
        # A mistyped key also leaves the right one missing; the first fault explains the second.
        unknown = [fault for fault in error.errors() if fault["type"] == "extra_forbidden"]
        raise SettingError("; ".join(map(_explain, unknown or error.errors()))) from None
    located = {
        "source": _locate(dataset.location, project) if dataset.location else dataset.source,
        "marker": dataset.marker and _locate(dataset.marker, project),
        "store": default_store(project, dataset.store),
        "suite": _find_suite(dataset, project),
    }
    dataset = dataset.model_copy(update=located)
    if dataset.spark.on_emr and not storage.is_s3(dataset.store):
        raise SettingError(f"store: EMR needs a store on s3://, not {dataset.store}")
    return dataset


def _keys_of(content: bytes) -> dict[str, Any]:
    try:
        keys = yaml.load(content, _TextLoader)
        if not isinstance(keys, dict):
            raise SettingError('expected settings such as source: "/data/{date}/*.csv"')
        if "spark" in keys:  # It holds requests to AWS, whose numbers must stay numbers.
            keys["spark"] = yaml.safe_load(content)["spark"]
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise SettingError(f"{line}{error.problem}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise SettingError(f"not YAML in UTF-8: {str(error).splitlines()[0]}") from None
    return keys


def _option(key: str, value: Any) -> Any:
    """One column can stand for a list of one."""
    return [value] if isinstance(OPTIONS[key].default, tuple) and isinstance(value, str) else value


def _locate(uri: str, project: Path) -> str:
    return uri if uri.startswith(PACKAGE) else storage.absolute(uri, project)


def _find_suite(dataset: Dataset, project: Path) -> str:
    name = dataset.suite or dataset.name
    uri = storage.absolute(name if name.endswith(".json") else f"{SUITES}/{name}.json", project)
    if dataset.suite and storage.is_local(uri) and not storage.stat(uri):
        raise SettingError(f"suite: {uri} does not exist")
    return uri


def _explain(fault: Any) -> str:
    steps = [step for step in fault["loc"] if not str(step).startswith("<")]  # A union's tags.
    key = ".".join(map(str, steps)).removeprefix("options.")
    if fault["type"] == "missing":
        return f"{key} is missing"
    if fault["type"] != "extra_forbidden":
        return f"{key}: {fault['msg'].removeprefix('Value error, ')}"
    *section, typed = (str(step) for step in steps if not isinstance(step, int))
    # Of two keys with one name, the one in the same section wins.
    known = sorted([*OPTIONS, *_key_names(Dataset)], key=lambda k: k.split(".")[:-1] == section)
    by_name = {name.rpartition(".")[2]: name for name in known if name not in ("options", "file")}
    beside = {name: full for name, full in by_name.items() if full.split(".")[:-1] == section}
    hint = (section and typed not in by_name and did_you_mean(typed, beside)) or did_you_mean(
        typed, by_name
    )
    return f"{key} is not a setting{hint}"


def _key_names(model: type[BaseModel]) -> Iterator[str]:
    for name, field in model.model_fields.items():
        yield name
        choices = get_args(field.annotation)
        for kind in (field.annotation, *choices, *(k for c in choices for k in get_args(c))):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from (f"{name}.{inner}" for inner in _key_names(kind))
