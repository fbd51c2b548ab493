"""The trigger forms."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from airflow.sdk import Param

from avf import storage
from avf.options import MAX_TOP, METHODS, Options
from avf_pipeline.settings import Dataset, parse_dataset
from avf_pipeline.store.manifest import fingerprint


def days_form() -> dict[str, Param]:
    return {
        "date": _date("Day", "In the data set's time zone. Left empty, it is the last whole day."),
        "to": _date("Last day", "For a range of days, this one included."),
    }


class AnyFile:
    """A data set that is described in the form instead of a file."""

    def __init__(self, project: Path) -> None:
        self.project = project
        self.defaults = parse_dataset({"name": "any-file", "source": "."}, project)

    def form(self) -> dict[str, Param]:
        return {
            "source": Param(
                type="string",
                minLength=1,
                title="File",
                description="A file, folder or glob: a path, s3:// or https://. "
                "Airflow shows this form to its users, so put no password in it.",
            ),
            "method": Param(Options.method, type="string", enum=list(METHODS), title="Method"),
            "top": Param(
                Options.top, type="integer", minimum=1, maximum=MAX_TOP, title="Rows to rank"
            ),
            "id": _list("Identifiers", "Columns that are shown but not scored, one a line."),
            "ignore": _list("Ignored columns", "One a line."),
            "categorical": _list("Categories", "Columns counted by exact value, or `all`."),
            "sensitive": _list("Sensitive columns", "Their values are masked in every output."),
            "label": Param(
                None,
                type=["null", "string"],
                title="Label column",
                description="Known answers to measure the ranking against. It is never scored.",
            ),
            "outlier": _list("Outlier labels", "The label's values that mark an outlier."),
        }

    def filled_in(self, params: Mapping[str, Any]) -> Dataset:
        keys = {key: typed for key in self.form() if (typed := _trimmed(params.get(key)))}
        shown = storage.shown(keys.get("source", ""))
        stem = re.sub(r"[^A-Za-z0-9]+", "_", Path(shown).stem).strip("_")[:40]
        name = f"file-{stem}-{fingerprint(keys | {'source': shown})[:8]}"
        return parse_dataset(keys | {"name": name}, self.project)


def _trimmed(value: Any) -> Any:
    """Without the spaces and empty lines that typing leaves."""
    if isinstance(value, list):
        return [entry for entry in map(_trimmed, value) if entry not in ("", None)]
    return value.strip() if isinstance(value, str) else value


def _date(title: str, description: str) -> Param:
    # With `format` at the top the form shows the browser's date field, which sends an impossible
    # date as none at all. Nested, it gives a text box, and Airflow still checks the date.
    schema: dict[str, Any] = {"type": ["null", "string"], "allOf": [{"format": "date"}]}
    return Param(None, title=f"{title} (YYYY-MM-DD)", description=description, **schema)


def _list(title: str, description: str) -> Param:
    return Param(None, type=["null", "array"], title=title, description=description)
