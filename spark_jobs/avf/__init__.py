"""Attribute Value Frequency outlier detection, for pandas, Polars and Arrow tables.

    model = avf.fit(history)
    scored = model.score(today)

`avf.spark` has the same for Spark DataFrames.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from avf.library import Scorer, fit, load

__all__ = ["Scorer", "fit", "load"]


def __getattr__(name: str) -> Any:
    # On first use, so that importing a light submodule does not load NumPy and Arrow.
    if name in __all__:
        return getattr(import_module("avf.library"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
