"""Brings a manifest or a run's file from an earlier format to the present one, as it is read.

To change a format, add a step here, and fixtures of the last release under tests/release.
"""

from collections.abc import Callable
from typing import Any

Tree = dict[str, Any]


def _from_1(tree: Tree) -> None:
    """Format 1 had one version for all stages, and its absolute addresses are moved on reading."""
    tree.pop("version", None)
    for faults in tree.get("faults", {}).values():
        for fault in faults.values():
            permanent, in_data = fault.pop("permanent"), fault.pop("in_data")
            fault["kind"] = "data" if in_data else "setting" if permanent else "transient"


STEPS: dict[int, Callable[[Tree], None]] = {1: _from_1}
FORMAT_VERSION = max(STEPS) + 1


def migrate(tree: Tree) -> Tree:
    for version in range(tree["format_version"], FORMAT_VERSION):
        STEPS[version](tree)
    return tree | {"format_version": FORMAT_VERSION}
