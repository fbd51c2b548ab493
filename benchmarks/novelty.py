"""Fit on a history and score new rows, as a daily run does: `python -m benchmarks.novelty`.

The history is half of each set's normal rows, alone or with 1% of outliers. The other rows are
scored.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

import avf
from benchmarks.accuracy import quality
from benchmarks.held_out import SETS
from benchmarks.rivals import FITTED_ROWS, matrix
from benchmarks.tables import SHARED_DATA

DIRTY_SHARE = 0.01


def subspace(history: pa.Table, new: pa.Table) -> np.ndarray:
    return -avf.fit(history, lower_quantile=None).score(new)["avf_score"].to_numpy()


def knn(history: pa.Table, new: pa.Table) -> np.ndarray:
    """The distance to the fifth nearest row of a sample of the history."""
    fitted, scored = np.split(matrix(pa.concat_tables([history, new])), [len(history)])
    scaler = StandardScaler().fit(fitted)
    model = NearestNeighbors(n_neighbors=5, algorithm="brute")
    model.fit(scaler.transform(fitted[:FITTED_ROWS]))
    return model.kneighbors(scaler.transform(scored))[0][:, -1]


DETECTORS: dict[str, Callable[[pa.Table, pa.Table], np.ndarray]] = {
    "subspace": subspace,
    "knn": knn,
}


def histories(table: pa.Table, seed: int) -> Iterator[tuple[str, pa.Table, pa.Table]]:
    """Each kind of history, shuffled, with the rows to score."""
    random, labels = np.random.default_rng(seed), table["label"].to_numpy()
    normal, outliers = (random.permutation(np.flatnonzero(labels == label)) for label in (0, 1))
    half = len(normal) // 2
    dirty = min(max(1, round(DIRTY_SHARE * half)), len(outliers) // 2)
    new = table.take(np.append(normal[half:], outliers[dirty:]))
    yield "clean", table.take(normal[:half]), new
    yield "dirty", table.take(random.permutation(np.append(normal[:half], outliers[:dirty]))), new


@click.command(help=__doc__)
@click.argument("folder", type=Path, default=SHARED_DATA)
@click.option("--part", "parts", type=click.Choice(SETS), multiple=True, help="By default both.")
@click.option("--method", "methods", type=click.Choice(DETECTORS), multiple=True, help="Likewise.")
@click.option("--seeds", default=1, help="How many divisions of each set to average.")
def main(folder: Path, parts: tuple[str, ...], methods: tuple[str, ...], seeds: int) -> None:
    results = []
    for part in parts or SETS:
        for _, table in SETS[part](folder):
            for kind, history, new in (h for seed in range(seeds) for h in histories(table, seed)):
                for method in methods or DETECTORS:
                    scores = DETECTORS[method](*(t.drop_columns("label") for t in (history, new)))
                    result = {"part": part, "history": kind, "method": method}
                    results.append(result | quality(new["label"], scores))
    means = pd.DataFrame(results).groupby(["part", "history", "method"], sort=False).mean()
    click.echo(means.round(3).to_string())


if __name__ == "__main__":
    main()
