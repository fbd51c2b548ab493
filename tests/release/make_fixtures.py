"""Writes the fixtures of one format version. Run it with that version's release, and only once.

    python tests/release/make_fixtures.py /srv/shop tests/release/v1

The first folder is made, used as the project, and removed. Only documented names are used.
"""

import datetime as dt
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd

import avf

FIRST = dt.date(2026, 3, 1)
DAYS, INVALID, REVIEW, MUTED = 12, 9, 10, 11
DATASET = """\
source: "landing/{date}.csv"
id: order_id
sensitive: card
top: 10
mutes:
  - pattern: "rare_value:channel"
    reason: The kiosks are on trial
    expires: 2026-12-31
"""
MODELS = {
    "subspace": {},
    "avf": {"method": "avf"},
    "avf-mean": {"method": "avf", "aggregate": "mean"},
    "log-frequency": {"method": "log-frequency"},
    "segments": {"segment_by": "channel"},
}


def orders(day, rows=300):
    random = np.random.default_rng(day)
    return pd.DataFrame(
        {
            "order_id": [f"A{day:02}{row:04}" for row in range(rows)],
            "channel": random.choice(["web", "shop"], rows),
            "country": random.choice(["SE", "NO", "DK", "FI"], rows, p=[0.5, 0.3, 0.1, 0.1]),
            "card": random.choice(["4111-0001", "4111-0002", "4111-0003"], rows),
            "items": random.integers(1, 6, rows),
            "amount": random.lognormal(3, 0.5, rows).round(2),
        }
    )


def make_store(project):
    (project / "include/datasets").mkdir(parents=True)
    (project / "landing").mkdir()
    (project / "include/datasets/orders.yaml").write_text(DATASET)
    for day in range(DAYS):
        rows, path = orders(day), project / f"landing/{FIRST + dt.timedelta(day)}.csv"
        if day == REVIEW:
            rows.loc[:149, "amount"] = None
        if day == MUTED:
            rows.loc[:4, "channel"] = "kiosk"
        rows.to_csv(path, index=False)
        if day == INVALID:
            path.write_bytes(b"PAR1\0\0 cut short")
    command = [sys.executable, "-m", "avf_pipeline"]
    subprocess.run([*command, "init", project], check=True)
    days = ["--date", str(FIRST + dt.timedelta(7)), "--to", str(FIRST + dt.timedelta(DAYS - 1))]
    subprocess.run([*command, "run", project / "include/datasets/orders.yaml", *days])


def make_models(project):
    from pyspark.sql import SparkSession

    from avf.spark import AVF

    folder = project / "models"
    folder.mkdir()
    history, rows = orders(100, 600), orders(101, 200)
    rows.loc[:2, "amount"], rows.loc[3:4, "country"] = [9000, -5, np.nan], "IS"
    rows.to_parquet(folder / "rows.parquet")
    for name, settings in MODELS.items():
        avf.fit(history, id="order_id", sensitive="card", **settings).save(folder / f"{name}.avf")
    daily = sorted(project.glob(".avf/store/data/orders/2026-03-12/*/model.avf"))
    shutil.copy(daily[0], folder / "daily.avf")
    spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    frame = spark.getOrCreate().createDataFrame(history)
    AVF(idCols=["order_id"], lowerQuantile=0.05).fit(frame).save(str(folder / "spark"))
    for model in [*folder.glob("*.avf"), folder / "spark"]:
        avf.load(model).score(rows).to_parquet(folder / f"{model.stem}-scored.parquet")


def main(project, out):
    make_store(project)
    make_models(project)
    kept = {
        "project": ["dags", "include/datasets/orders.yaml", "landing", ".avf/store"],
        "models": ["models"],
    }
    for name, paths in kept.items():
        with tarfile.open(out / f"{name}.tar.xz", "w:xz") as archive:
            for path in paths:
                archive.add(project / path, path, filter=without_bytecode)
    shutil.rmtree(project)


def without_bytecode(entry):
    return None if "__pycache__" in entry.name else entry


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
