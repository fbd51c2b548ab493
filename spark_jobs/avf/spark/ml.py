"""AVF as a `pyspark.ml` Estimator and Model."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from pyspark import ml
from pyspark.ml.util import (
    DefaultParamsReadable,
    DefaultParamsReader,
    DefaultParamsWritable,
    DefaultParamsWriter,
    MLReadable,
    MLReader,
    MLWritable,
    MLWriter,
)
from pyspark.sql import DataFrame

from avf import storage
from avf.counting.roles import check_names, user_columns
from avf.errors import SettingError
from avf.library import MODEL_FILE, Scorer, fit_rows, no_such_setting, parse_settings
from avf.model.detector import Model
from avf.spark.columns import for_arrow
from avf.spark.files import rows_in_files
from avf.spark.params import SETTINGS, FitParams, ThresholdParams
from avf.spark.rows import cached_rows
from avf.spark.transform import with_scores
from avf.table.frames import check_columns


class AVF(ml.Estimator, FitParams, DefaultParamsReadable, DefaultParamsWritable):
    """Learns what is usual from a DataFrame's raw columns. `explainParams()` lists the Params.

    model = AVF(idCols=["payment_id"], lowerQuantile=0.001).fit(history)
    model.transform(today).where("avf_outlier")
    """

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self.setParams(**params)

    def setParams(self, **params: Any) -> "AVF":
        for name in params.keys() - SETTINGS.keys():
            raise no_such_setting(name, list(SETTINGS))
        return self._set(**params)

    def _fit(self, dataset: DataFrame) -> "AVFModel":
        if dataset.isStreaming:
            raise SettingError("fit needs a batch DataFrame; its model can then transform a stream")
        options, thresholds = parse_settings(self._settings())
        check_names(dataset.columns, options)
        check_columns(dataset.columns, user_columns(dataset.schema))
        in_files = rows_in_files(dataset)
        with nullcontext(in_files) if in_files else cached_rows(dataset, options) as rows:
            return AVFModel(Scorer(fit_rows(rows, options, thresholds)))


class AVFModel(ml.Model, ThresholdParams, MLReadable, MLWritable):
    """Adds `avf_score`, `avf_outlier` and `avf_reason` to a batch or streaming DataFrame.

    `AVFModel(avf.load(path))` brings a model that was fitted anywhere else to Spark.
    """

    def __init__(self, scorer: Scorer) -> None:
        super().__init__()
        self._fitted = scorer
        self._setDefault(lower=scorer.lower, upper=scorer.upper)

    @property
    def scorer(self) -> Scorer:
        """The same model, for pandas, Polars and Arrow tables."""
        model = replace(self._fitted.model, lower=None, upper=None)
        return Scorer(model).with_thresholds(self._given("lower"), self._given("upper"))

    def with_feedback(self, rows: Any, is_outlier: Iterable[Any] | str) -> "AVFModel":
        """As `Scorer.with_feedback`. For a DataFrame, `is_outlier` may name a boolean column."""
        if isinstance(rows, DataFrame):
            names = [*self.scorer.model.columns]
            names += [is_outlier] if isinstance(is_outlier, str) else []
            check_columns(rows.columns, names)
            rows = rows.select(
                *(for_arrow(rows.schema[name]).alias(name) for name in names)
            ).toArrow()
        answers = rows[is_outlier] if isinstance(is_outlier, str) else is_outlier
        return AVFModel(self.scorer.with_feedback(rows, answers))

    def _transform(self, dataset: DataFrame) -> DataFrame:
        return with_scores(dataset, self.scorer.model)

    def write(self) -> MLWriter:
        return _Writer(self)

    @classmethod
    def read(cls) -> MLReader:
        return _Reader()


class _Writer(MLWriter):
    """Spark's metadata, and beside it the one model file that every engine reads."""

    def __init__(self, model: AVFModel) -> None:
        super().__init__()
        self.model = model

    def saveImpl(self, path: str) -> None:
        DefaultParamsWriter.saveMetadata(self.model, path, self.sc)
        # Through Hadoop, so that it goes wherever the rest of a pipeline does.
        files, target = _hadoop_path(self.sc, path)
        stream = files.create(target)
        try:
            stream.write(self.model.scorer.model.to_bytes())
        finally:
            stream.close()


class _Reader(MLReader):
    def load(self, path: str) -> AVFModel:
        metadata = DefaultParamsReader.loadMetadata(path, self.sc)
        stored = self.sparkSession.read.format("binaryFile").load(storage.join(path, MODEL_FILE))
        model = AVFModel(Scorer(Model.from_bytes(bytes(stored.collect()[0].content))))
        model._resetUid(metadata["uid"])
        DefaultParamsReader.getAndSetParams(model, metadata)
        return model


def _hadoop_path(context: Any, folder: str) -> tuple[Any, Any]:
    path = context._jvm.org.apache.hadoop.fs.Path(folder, MODEL_FILE)
    return path.getFileSystem(context._jsc.hadoopConfiguration()), path
