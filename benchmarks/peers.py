"""Bare exact AVF in Polars and DuckDB, and Isolation Forest, each from a file to its top k.

As a script: `python -m benchmarks.peers NAME FILE [BINNED_COLUMN ...]`. The AVF peers are told
which columns to bin, and give only the lowest scores.
"""

import sys
from collections.abc import Sequence

BINS = 10
TOP = 100


def polars(file: str, binned: Sequence[str]) -> list[int]:
    import polars as pl

    frame = pl.scan_csv(file) if file.endswith(".csv") else pl.scan_parquet(file)

    def key(name: str) -> pl.Expr:
        x = pl.col(name)
        if name not in binned:
            return x
        return ((x - x.min()) * float(BINS) / (x.max() - x.min())).cast(pl.UInt8).clip(0, BINS - 1)

    names = frame.collect_schema().names()
    score = pl.sum_horizontal(pl.len().over(name).cast(pl.Int64).alias(name) for name in names)
    scores = frame.select(key(name) for name in names).select(score.alias("score"))
    return sorted(scores.bottom_k(TOP, by="score").collect()["score"])


def duckdb(file: str, binned: Sequence[str]) -> list[int]:
    import duckdb as library

    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    db = library.connect(config=offline)  # type: ignore[arg-type]
    (db.read_csv if file.endswith(".csv") else db.read_parquet)(file).create_view("source")
    keys = {name: f'"{name}"' for name in db.table("source").columns}
    if binned:
        ends = db.sql(
            f"select {', '.join(f'min({keys[n]}), max({keys[n]})' for n in binned)} from source"
        ).fetchall()[0]
        for name, low, high in zip(binned, ends[::2], ends[1::2], strict=True):
            scaled = f"({keys[name]} - '{low}'::double) * {BINS} / '{high - low}'::double"
            keys[name] = f"least(floor({scaled}), {BINS - 1})::utinyint"
    columns = ", ".join(f"{key} as k{i}" for i, key in enumerate(keys.values()))
    db.sql(f"create table keys as select {columns} from source")
    each = range(len(keys))
    for i in each:
        db.sql(f"create table c{i} as select k{i}, count(*) as n{i} from keys group by all")
    db.sql("set disabled_optimizers = 'join_order'")
    joins = " ".join(f"join c{i} using (k{i})" for i in each)
    query = (
        f"select {' + '.join(f'n{i}' for i in each)} as s from keys {joins} order by s limit {TOP}"
    )
    return [score for (score,) in db.sql(query).fetchall()]


def isolation_forest(file: str, binned: Sequence[str]) -> list[int]:
    """On a Parquet file of numbers."""
    import joblib
    import numpy as np
    import pyarrow.parquet as pq
    from sklearn.ensemble import IsolationForest

    columns = [column.to_numpy().astype(np.float32) for column in pq.read_table(file).columns]
    values = np.column_stack(columns)
    forest = IsolationForest(n_jobs=-1, random_state=0).fit(values)
    with joblib.parallel_backend("threading", n_jobs=-1):
        return np.argpartition(forest.score_samples(values), TOP)[:TOP].tolist()


if __name__ == "__main__":
    name, file, *binned = sys.argv[1:]
    print(globals()[name](file, binned))
