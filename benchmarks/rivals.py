"""Other detectors, all from libraries. Each gives every row a score, higher for an outlier."""

import tempfile
import warnings
from collections.abc import Callable
from functools import cache
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import minmax_scale, scale

FITTED_ROWS = 5000
"""LOF, kNN and the network learn from a sample of this many rows, and then score every row."""
CLUSTERS = 8

Detector = Callable[[pa.Table], np.ndarray]


def matrix(table: pa.Table) -> np.ndarray:
    """Text is one-hot encoded, and a missing number becomes its column's median."""
    frame = pd.get_dummies(table.to_pandas(), dtype=float)
    return frame.fillna(frame.median()).to_numpy(float)


def from_pyod(name: str, **settings: Any) -> Detector:
    def detect(table: pa.Table) -> np.ndarray:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            make = resolve_name(f"pyod.models.{name.lower()}:{name}")
            return make(**settings).fit(matrix(table)).decision_scores_

    return detect


def lof(table: pa.Table) -> np.ndarray:
    points, fitted = scale(matrix(table)), _sample(len(table))
    model = LocalOutlierFactor(novelty=True, algorithm="brute")
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of duplicate rows.
        scores = -model.fit(points[fitted]).score_samples(points)
    scores[fitted] = -model.negative_outlier_factor_
    return scores


def knn(table: pa.Table) -> np.ndarray:
    """The distance to the fifth nearest other row."""
    points, fitted = scale(matrix(table)), _sample(len(table))
    model = NearestNeighbors(n_neighbors=6, algorithm="brute").fit(points[fitted])
    distances = model.kneighbors(points)[0]
    distances[fitted, 4] = distances[fitted, 5]
    return distances[:, 4]


def replicator(table: pa.Table) -> np.ndarray:
    """The error of a network that learns to copy each row through three hidden layers."""
    points = minmax_scale(matrix(table))
    network = MLPRegressor(
        hidden_layer_sizes=(35, 3, 35),
        activation="tanh",
        learning_rate_init=0.01,
        max_iter=50,
        random_state=0,
    )
    fitted = points[_sample(len(points))]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(fitted, fitted)
    return np.square(network.predict(points) - points).mean(axis=1)


def spark_kmeans(table: pa.Table) -> np.ndarray:
    """The distance to the nearest of the centres that MLlib finds."""
    from pyspark.ml.clustering import KMeans
    from pyspark.ml.functions import array_to_vector

    points = scale(matrix(table))
    vectors = pa.FixedSizeListArray.from_arrays(points.ravel(), points.shape[1])
    with tempfile.TemporaryDirectory() as folder:
        pq.write_table(pa.table({"values": vectors}), f"{folder}/points.parquet")
        frame = spark().read.parquet(folder)
        frame = frame.select(array_to_vector(frame["values"]).alias("features"))
        centres = KMeans(k=CLUSTERS, seed=0).fit(frame).clusterCenters()
    return pairwise_distances_argmin_min(points, np.array(centres))[1]


@cache
def spark() -> Any:
    from avf.spark.engine import local_session

    return local_session()


def _sample(rows: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(rows)[:FITTED_ROWS]


RIVALS: dict[str, Detector] = {
    "iforest": from_pyod("IForest", random_state=0),
    "copod": from_pyod("COPOD"),
    "ecod": from_pyod("ECOD"),
    "hbos": from_pyod("HBOS"),
    "knn": knn,
    "lof": lof,
    "replicator": replicator,
    "k-means": spark_kmeans,
}
