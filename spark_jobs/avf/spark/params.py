"""The Params of `AVF` and `AVFModel`: the settings of `avf.fit`, under names in Spark's style."""

from collections.abc import Callable
from typing import Any

from pyspark.ml.param import Param, Params, TypeConverters

from avf.model.thresholds import Thresholds
from avf.options import Options

SETTINGS = {
    "method": "method",
    "aggregate": "aggregate",
    "bins": "bins",
    "idCols": "id",
    "ignoreCols": "ignore",
    "categoricalCols": "categorical",
    "numericCols": "numeric",
    "sensitiveCols": "sensitive",
    "labelCol": "label",
    "segmentCol": "segment_by",
    "lowerQuantile": "lower_quantile",
    "upperQuantile": "upper_quantile",
    "lower": "lower",
    "upper": "upper",
}


def _param(name: str, doc: str, convert: Callable) -> Param:
    return Param(Params._dummy(), name, doc, convert)


def _columns(given: Any) -> list[str]:
    return TypeConverters.toListString([given] if isinstance(given, str) else given)


def _with_accessors(cls: type) -> type:
    """Give each of the class's Params its `getName` and `setName`."""

    def add(name: str, doc: str) -> None:
        def getter(self: "ThresholdParams") -> Any:
            return self._given(name)

        def setter(self: Params, value: Any) -> Params:
            return self._set(**{name: value})

        for verb, method in (("get", getter), ("set", setter)):
            method.__name__, method.__doc__ = verb + name[0].upper() + name[1:], doc
            setattr(cls, method.__name__, method)

    for param in [value for value in vars(cls).values() if isinstance(value, Param)]:
        add(param.name, param.doc)
    return cls


@_with_accessors
class ThresholdParams(Params):
    lower = _param("lower", "rows that score below this are outliers", TypeConverters.toFloat)
    upper = _param("upper", "rows that score above this are outliers", TypeConverters.toFloat)

    def _given(self, name: str) -> Any:
        return self.getOrDefault(name) if self.isDefined(name) else None


@_with_accessors
class FitParams(ThresholdParams):
    method = _param("method", "subspace, avf or log-frequency", TypeConverters.toString)
    aggregate = _param("aggregate", "for the avf method: sum or mean", TypeConverters.toString)
    bins = _param("bins", "equal-width bins for a column of many numbers", TypeConverters.toInt)
    idCols = _param("idCols", "identifiers, which are not scored", _columns)
    ignoreCols = _param("ignoreCols", "other columns that are not scored", _columns)
    categoricalCols = _param("categoricalCols", "columns counted by exact value, or all", _columns)
    numericCols = _param("numericCols", "columns that are always binned", _columns)
    sensitiveCols = _param("sensitiveCols", "secret columns, which are not scored", _columns)
    labelCol = _param("labelCol", "a label, which is not scored", TypeConverters.toString)
    segmentCol = _param(
        "segmentCol", "judge a row among those with its value here", TypeConverters.toString
    )
    lowerQuantile = _param(
        "lowerQuantile", "the training scores' quantile that sets lower", TypeConverters.toFloat
    )
    upperQuantile = _param(
        "upperQuantile", "the training scores' quantile that sets upper", TypeConverters.toFloat
    )

    def __init__(self) -> None:
        super().__init__()
        self._setDefault(
            method=Options.method,
            aggregate=Options.aggregate,
            bins=Options.bins,
            lowerQuantile=Thresholds.lower_quantile,
        )

    def _settings(self) -> dict[str, Any]:
        return {setting: self._given(name) for name, setting in SETTINGS.items()}
