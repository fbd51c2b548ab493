import datetime as dt
from decimal import Decimal

import numpy as np
import pyarrow as pa

from avf_pipeline.cli.generate import generate


def payments(rows, seed=0):
    return pa.concat_tables(generate("payments", rows, seed)).drop_columns("label")


def every_type(rows=400):
    """Awkward names and types, each with nulls and a few rare values."""
    random = np.random.default_rng(0)

    def of(values, kind=None):
        weights = np.arange(1.0, len(values) + 2) ** -2
        picks = random.choice(len(weights), rows, p=weights / weights.sum())
        return pa.array([*values, None], kind).take(picks)

    moment = dt.datetime(2026, 1, 2, 9, 30)
    return pa.table(
        {
            "a.b": of(["x", "ü", " x", ""]),
            "with `tick` and space": of([1, 2, 3], pa.int16()),
            "big_id": of([2**62 + 1, 2**62 + 2, 2**63 - 1]),
            "amount": pa.array(random.normal(size=rows), mask=random.random(rows) < 0.05),
            "ratio": of([0.1, 0.25, float("nan")], pa.float32()),
            "price": of([Decimal("1.10"), Decimal("200.00"), Decimal("0.05")], pa.decimal128(9, 2)),
            "paid": of([True, False]),
            "at": of([moment, moment.replace(hour=3), dt.datetime(9999, 12, 31, 23, 59)]),
            "day": of([moment.date(), dt.date(9999, 12, 31)]),
            "blob": of([b"ok", b"\xff\xfe"]),
            "tags": of([["a"], ["a", "b"]]),
            "place": of([{"city": "Oslo"}, {"city": "Rome"}]),
            "nothing": pa.nulls(rows, pa.string()),
        }
    )
