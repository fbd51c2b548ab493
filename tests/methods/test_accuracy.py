"""A guard on the default method's accuracy, on generated tables of several kinds.

Each floor lies just under the worst that the method reaches with five different seeds.
"""

import numpy as np
import pyarrow as pa
import pytest

import avf

ROWS, OUTLIERS = 3000, 60


def correlated(random, rows, odd):
    """Outliers have usual numbers that do not go together."""
    shared = random.normal(size=(2, rows)).repeat(3, axis=0)
    return (random.normal(size=(6, rows)) if odd else shared) + random.normal(0, 0.2, (6, rows))


def clusters(random, rows, odd):
    """Outliers lie between clusters."""
    centres = np.random.default_rng(0).normal(0, 3, (5, 6))
    one = random.integers(6, size=rows)
    other = (one + random.integers(1, 6, rows)) % 6 if odd else one
    return (centres[:, one] + centres[:, other]) / 2 + random.normal(0, 0.3, (5, rows))


def among_noise(random, rows, odd):
    """Outliers are a tight group, in four skewed columns of twenty."""
    values = random.lognormal(0, 0.5, (20, rows))
    values[:4] = random.normal(4, 0.2, (4, rows)) if odd else values[:4]
    return values


def categories(random, rows, odd):
    """Outliers mix the values of several kinds of row."""
    kind = random.choice(3, (6 if odd else 1, rows), p=[0.5, 0.3, 0.2])
    return np.where(random.random((6, rows)) < 0.02, 3, kind).astype(str)


def table_of(kind, seed, outliers):
    random = np.random.default_rng(seed)
    values = np.hstack([kind(random, ROWS, odd=False), kind(random, outliers, odd=True)])
    return pa.table(list(values), [f"c{at}" for at in range(len(values))])


def average_precision(fitted, scored):
    scores = avf.fit(fitted, lower_quantile=None).score(scored)["avf_score"]
    ranks = np.flatnonzero(np.argsort(scores, kind="stable") >= ROWS) + 1
    return np.mean(np.arange(1, OUTLIERS + 1) / ranks)


@pytest.mark.parametrize(
    ("kind", "in_sample", "on_new_rows"),
    [
        (correlated, 0.3, 0.55),
        (clusters, 0.48, 0.65),
        (among_noise, 0.95, 0.1),
        (categories, 0.85, 0.95),
    ],
)
def test_planted_outliers_rank_near_the_top(kind, in_sample, on_new_rows):
    table, history = table_of(kind, 1, OUTLIERS), table_of(kind, 2, 0)
    assert average_precision(table, table) > in_sample
    assert average_precision(history, table) > on_new_rows
