"""What an analyst's answers do for a ranking: `python -m benchmarks.feedback [DATA_FOLDER]`.

Labels stand in for the analyst. The model is fitted on one half of each set, the top rows of that
half are answered in rounds, and average precision is measured on the other half.
"""

from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.metrics import average_precision_score

import avf
from benchmarks.held_out import SETS
from benchmarks.tables import SHARED_DATA

NOTED_LOSS = 0.02


@dataclass(frozen=True)
class Analyst:
    rounds: int = 5
    rows: int = 10
    wrong: float = 0.0
    """The share of answers that are the opposite of the label."""
    confirms: bool = True
    """Otherwise only the rows that are fine get an answer."""


ANALYSTS = {
    "right": Analyst(),
    "only-fine": Analyst(confirms=False),
    "few": Analyst(rounds=1, rows=3),
    "partly-wrong": Analyst(wrong=0.2),
}


def halves(table: pa.Table, seed: int) -> tuple[pa.Table, pa.Table]:
    """Shuffled, and each with half of the outliers."""
    random = np.random.default_rng(seed)
    order = np.lexsort([random.random(len(table)), table["label"].to_numpy()])
    first, second = (table.take(random.permutation(order[at::2])) for at in (0, 1))
    return first, second


def taught(model: avf.Scorer, table: pa.Table, analyst: Analyst) -> avf.Scorer:
    answers = table["label"].to_numpy().astype(bool)
    answers ^= np.random.default_rng(0).random(len(table)) < analyst.wrong
    seen = np.zeros(len(table), bool)
    for _ in range(analyst.rounds):
        scores = np.where(seen, np.inf, model.score(table)["avf_score"])
        top = np.argsort(scores, kind="stable")[: analyst.rows]
        seen[top] = True
        answered = top[analyst.confirms | ~answers[top]]
        model = model.with_feedback(table.take(answered), answers[answered])
    return model


def precision(model: avf.Scorer, table: pa.Table) -> float:
    return average_precision_score(table["label"], -model.score(table)["avf_score"].to_numpy())


@click.command(help=__doc__)
@click.argument("folder", type=Path, default=SHARED_DATA)
@click.option("--part", type=click.Choice(SETS), default="labelled")
@click.option("--analyst", "names", type=click.Choice(ANALYSTS), multiple=True)
@click.option("--seed", default=0, help="Of the division into halves.")
def main(folder: Path, part: str, names: tuple[str, ...], seed: int) -> None:
    results = {}
    for name, table in SETS[part](folder):
        first, second = halves(table, seed)
        model = avf.fit(first, label="label", lower_quantile=None)
        results[name] = {"before": precision(model, second)} | {
            each: precision(taught(model, first, ANALYSTS[each]), second)
            for each in names or ANALYSTS
        }
    frame = pd.DataFrame(results).T
    click.echo(f"{frame.round(3).to_string()}\n\n{frame.mean().round(3).to_string()}\n")
    for each in names or ANALYSTS:
        change = (frame[each] - frame["before"]).round(3).sort_values()
        click.echo(f"{each}: losses over {NOTED_LOSS}: {change[change < -NOTED_LOSS].to_dict()}")


if __name__ == "__main__":
    main()
