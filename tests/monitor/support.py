"""A generated shop and a generated ledger, with the habits of real feeds, and their alarms."""

import datetime as dt
from functools import cache

import numpy as np
import pandas as pd

from benchmarks.incidents.monitors import Product

FIRST = dt.date(2026, 2, 2)


def date(number):
    return FIRST + dt.timedelta(number)


@cache
def shop(number):
    """Order lines: baskets, customers who come and go, quiet Sundays and a week number."""
    random, day = np.random.default_rng(number), date(number)
    orders = random.poisson(60 if day.weekday() == 6 else 110)
    minutes = np.sort(random.integers(8 * 60, 20 * 60, orders))
    heads = pd.DataFrame(
        {
            "order": [f"O{number:03}{at:03}" for at in range(orders)],
            "at": pd.Timestamp(day) + pd.to_timedelta(minutes, "min"),
            "customer": [f"C{each}" for each in random.integers(1000, 4000, orders)],
            "region": random.choice(["North", "South", "Isles"], orders, p=[0.5, 0.3, 0.2]),
            "channel": random.choice(["web", "phone"], orders),
        }
    )
    rows = heads.loc[heads.index.repeat(random.geometric(0.3, orders))].reset_index(drop=True)
    count = len(rows)
    return rows.assign(
        event=[f"EV-{number:03}{at:04}" for at in range(count)],
        contact=[f"person{each}@mail.example" for each in random.integers(10**6, size=count)],
        product=random.choice([f"Item {letter}" for letter in "ABCDEFGH"], count),
        price=random.lognormal(3, 0.3, count).round(2),
        grams=random.integers(200, 5000, count),
        week=day.isocalendar().week,
        weekday=f"{day:%A}",
    )


@cache
def ledger(number):
    """One row for each account, with running totals. The accounts differ widely in size."""
    pace = np.geomspace(20, 20_000, 40)
    daily = [np.random.default_rng(day).poisson([pace, pace / 9]) for day in range(number + 1)]
    paid, refunded = np.sum(daily, axis=0) + (np.array([pace, pace / 9]) * 200).astype(int)
    names = [f"Account {chr(65 + at // 8)}{chr(97 + at % 8)}" for at in range(40)]
    day = pd.Timestamp(date(number))
    return pd.DataFrame({"day": day, "account": names, "paid": paid, "refunded": refunded})


def story(feed, days, edits=None, sensitivity="normal"):
    """The alarms of each of those days, where `edits` changes some days' rows."""
    edits = edits or {}
    numbers = range(max(0, days[0] - 28), days[-1] + 1)
    rows = {date(n): edits[n](feed(n)) if n in edits else feed(n) for n in numbers}
    monitor = Product(rows, sensitivity)
    return [monitor.alarms(date(n), rows[date(n)], untouched=True) for n in days]
