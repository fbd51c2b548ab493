"""AVF on Spark: `AVF` is a `pyspark.ml` Estimator, and `AVFModel` is what it fits."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from avf.spark.ml import AVF, AVFModel

__all__ = ["AVF", "AVFModel"]


def __getattr__(name: str) -> Any:
    # On first use, so that the daily job and its tasks do not load pyspark.ml.
    if name in __all__:
        return getattr(import_module("avf.spark.ml"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
