"""Brings the JSON of a model or summary that an earlier release saved up to the current format."""

from collections.abc import Callable
from typing import Any

_TAGS_OF_VERSION_1 = {
    "Avf": "avf",
    "Bands": "bands",
    "Bins": "bins",
    "ColumnCounts": "column_counts",
    "Detector": "detector",
    "Evidence": "explainer",
    "FarNumbers": "far_numbers",
    "Feature": "feature",
    "Histogram": "histogram",
    "JointTables": "joint_tables",
    "LogFrequency": "log_frequency",
    "Model": "model",
    "NumberAxis": "number_axis",
    "Questions": "splits",
    "RankAxis": "rank_axis",
    "RareValues": "rare_values",
    "Subspace": "subspace",
    "Summary": "summary",
    "ValueCounts": "value_counts",
}
_FIELDS_OF_VERSION_1 = {
    "explainer": {"marks": "codes"},
    "joint_tables": {"questions": "splits"},
    "subspace": {"rarities": "penalties", "evidence": "explainer"},
}
_CONSTANTS_OF_VERSION_1 = {"joint_tables": {"fixed_point": 2048, "smoothing": 1e-4}}


def _from_version_1(tree: Any) -> Any:
    """Version 1 named classes, left constants to the code, and saved checks that nothing read."""
    match tree:
        case list():
            return [_from_version_1(item) for item in tree]
        case {"class": name, "fields": fields}:
            tag = _TAGS_OF_VERSION_1[name]
            renamed = _FIELDS_OF_VERSION_1.get(tag, {})
            kept = {
                renamed.get(k, k): _from_version_1(v) for k, v in fields.items() if k != "checks"
            }
            return {"tag": tag, "fields": kept | _CONSTANTS_OF_VERSION_1.get(tag, {})}
        case dict():
            return {key: _from_version_1(item) for key, item in tree.items()}
    return tree


_STEPS: list[Callable[[Any], Any]] = [_from_version_1]
FORMAT_VERSION = len(_STEPS) + 1


def migrate(tree: Any, version: int) -> Any:
    for step in _STEPS[version - 1 :]:
        tree = step(tree)
    return tree
