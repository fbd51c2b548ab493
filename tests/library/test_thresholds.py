from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import avf
from avf.model import thresholds
from avf.model.thresholds import Thresholds
from avf.table.rows import Rows
from tests.library.tables import payments


@given(
    rows=st.integers(1, 400),
    values=st.integers(1, 12),
    percent=st.integers(0, 49),
    method=st.sampled_from(["avf", "log-frequency"]),
    chunk_rows=st.integers(20, 400),
    most_buckets=st.sampled_from([16, 1 << 20]),
)
def test_quantiles_are_exact_however_the_rows_are_cut(
    rows, values, percent, method, chunk_rows, most_buckets
):
    random = np.random.default_rng(rows)
    table = pa.table({name: random.geometric(1 / values, rows) for name in "abc"})
    scorer = avf.fit(table, method=method, categorical="all")
    wanted = Thresholds(percent / 100, (100 - percent) / 100)
    with patch.object(thresholds, "MOST_BUCKETS", most_buckets):
        model = wanted.mark(scorer.model, Rows.from_table(table, chunk_rows=chunk_rows))
    scores, beyond = np.sort(scorer.score(table)["avf_score"]), rows * percent // 100
    assert (model.lower, model.upper) == (scores[beyond], scores[-1 - beyond])


@pytest.mark.parametrize(("quantile", "flagged"), [(0.01, 0), (0.04, 0), (0.05, 5), (0.5, 5)])
def test_tied_rows_are_flagged_together_or_not_at_all(quantile, flagged):
    table = pa.table({"colour": ["red"] * 95 + ["blue"] * 5})
    model = avf.fit(table, method="avf", lower_quantile=quantile)
    assert sum(model.score(table)["avf_outlier"].to_pylist()) == flagged
    assert model.score(pa.table({"colour": ["green"]}))["avf_outlier"].to_pylist() == [True]


def test_thresholds_can_be_given_outright_or_turned_off():
    table = payments(1000)
    model = avf.fit(table, method="avf", lower_quantile=None)
    scored = model.score(table).to_pandas()
    assert not scored.avf_outlier.any()

    lower, upper = scored.avf_score.quantile([0.2, 0.7])
    expected = ~scored.avf_score.between(lower, upper)
    for given_outright in (
        avf.fit(table, method="avf", lower=lower, upper=upper),
        model.with_thresholds(lower, upper),
    ):
        again = given_outright.score(table).to_pandas()
        assert again.avf_outlier.tolist() == again.avf_reason.notna().tolist() == expected.tolist()
