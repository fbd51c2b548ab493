from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import avf
from avf.counting.summary import merge_days, summarize_day
from avf.model import thresholds
from avf.model.fitting import fit_summary
from avf.model.thresholds import Thresholds
from avf.options import Options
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


def flagged(model, table):
    return model.score(table)["avf_outlier"].to_numpy(zero_copy_only=False).mean()


def baskets(first, count):
    """Order lines. Those of one invoice lie together, and share its number and its customer."""
    random = np.random.default_rng(first)
    invoice = np.repeat(np.arange(count), random.geometric(1 / 8, count))
    customer = random.integers(9999, size=count)[invoice]
    return pa.table(
        {
            "invoice": [f"I{first + number}" for number in invoice],
            "email": [f"user{number}@example.com" for number in customer],
            "product": random.zipf(1.5, len(invoice)).clip(max=9).astype(str),
            "price": random.lognormal(1, 0.5, len(invoice)).round(2),
        }
    )


@pytest.mark.parametrize("method", ["subspace", "log-frequency"])
def test_where_new_values_are_routine_a_new_one_is_no_evidence(method):
    model, later = avf.fit(baskets(0, 1000), method=method), baskets(1000, 500)
    assert flagged(model, later) < 0.02
    misspelt = later.set_column(2, "product", pa.array(["one"] * len(later)))
    scores, of_misspelt = (model.score(t)["avf_score"].to_numpy() for t in (later, misspelt))
    assert np.median(of_misspelt) < np.quantile(scores, 0.02)


def test_a_model_of_summaries_flags_its_share_of_a_later_day():
    options = Options(findings=False)
    days = [summarize_day(Rows.from_table(baskets(200 * day, 200)), options) for day in range(7)]
    model = fit_summary(merge_days(days, options)[0], options, clean=True)
    assert 0.002 < flagged(avf.Scorer(model), baskets(1400, 600)) < 0.02


@pytest.mark.parametrize("rows", [100, 500, 5000])
def test_one_threshold_serves_for_the_fitted_rows_and_for_new_ones(rows):
    table = payments(rows)
    model = avf.fit(table)
    assert flagged(model, table) == 0.01
    assert 0 < flagged(model, payments(5000, seed=1)) < 0.02
    plain = avf.fit(table, lower_quantile=None).score(table)["avf_score"]
    assert np.array_equal(np.argsort(plain), np.argsort(model.score(table)["avf_score"]))


def test_a_table_sorted_by_a_category_gets_the_same_kind_of_threshold():
    def regional(seed):
        random, region = np.random.default_rng(seed), np.arange(4000) // 1000
        return pa.table({"region": region.astype(str), "x": random.normal(3 * region)})

    assert 0.003 < flagged(avf.fit(regional(0)), regional(1)) < 0.02


def test_one_gross_outlier_does_not_set_a_small_table_s_threshold():
    amounts = np.random.default_rng(0).normal(100, 10, 150)
    model = avf.fit(pa.table({"amount": [*amounts[:70], 5000, *amounts[70:]]}))
    assert flagged(model, pa.table({"amount": [3000.0]})) == 1
