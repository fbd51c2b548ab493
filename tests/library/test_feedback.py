import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import avf
from avf.errors import DataError
from avf.model.feedback import with_feedback
from avf.options import METHODS
from avf.table.values import as_text
from tests.library.tables import every_type


def orders(rows, seed=0, **same):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "amount": random.lognormal(3, 0.5, rows).round(2),
            "items": random.integers(1, 6, rows),
            "channel": random.choice(["web", "shop", "phone"], rows, p=[0.6, 0.3, 0.1]),
            "country": random.choice(["DE", "FR", "NL", "PL"], rows),
        }
    ).assign(**same)


@pytest.fixture(scope="module")
def model():
    return avf.fit(orders(3000))


def flagged(model, rows):
    return model.score(rows).avf_outlier.mean()


def test_twins_of_a_dismissed_row_sink_and_other_oddities_stay(model):
    taught = model.with_feedback(orders(1, 1, channel="kiosk"), [False])
    twins = orders(50, 2, channel="kiosk")
    assert flagged(model, twins) == 1
    assert flagged(taught, twins) < 0.1
    for other in ({"channel": "wbe"}, {"channel": "kiosk", "amount": 9000}, {"country": "XX"}):
        assert flagged(taught, orders(20, 3, **other)) == 1


def test_dismissing_a_large_amount_does_not_excuse_a_far_larger_one(model):
    taught = model.with_feedback(orders(2, 1, amount=5000), [False, False])
    assert flagged(taught, orders(20, 2, amount=5200)) == 0
    assert flagged(taught, orders(20, 2, amount=5_000_000)) == 1


@pytest.mark.parametrize("settings", [*({"method": m} for m in METHODS), {"segment_by": "country"}])
def test_rows_like_confirmed_ones_rise_and_their_reason_says_so(settings):
    fraud = {"channel": "phone", "country": "PL", "items": 2}
    model = avf.fit(orders(3000), **settings)
    taught = model.with_feedback(orders(8, 1, **fraud), np.ones(8, bool))
    twins = orders(40, 2, **fraud)
    assert flagged(model, twins) < 0.5 < 0.9 < flagged(taught, twins)
    reasons = taught.score(twins).avf_reason.dropna()
    assert reasons.str.match(r"moved up by feedback: like [1-8] of 8 confirmed").all()
    assert flagged(taught, orders(1000, 3, channel="web")) < 0.02


def test_a_taught_model_is_saved_and_scores_each_row_alone(model, tmp_path):
    taught = model.with_feedback(orders(20, 1), [True, False] * 10)
    taught.save(tmp_path / "model.avf")
    rows = orders(30, 1)
    alone = pd.concat(avf.load(tmp_path / "model.avf").score(rows[at : at + 1]) for at in range(3))
    assert alone.avf_score.equals(taught.score(rows).avf_score[:3])
    assert not taught.score(rows).avf_score.equals(model.score(rows).avf_score)


@settings(max_examples=10)
@given(order=st.permutations(range(12)), cut=st.integers(0, 12))
def test_the_order_of_answers_and_of_calls_does_not_matter(model, order, cut):
    rows = orders(12, 1).assign(answer=np.arange(12) % 3 == 0)
    first, second = rows.iloc[order[:cut]], rows.iloc[order[cut:]]
    in_two = model.with_feedback(first, first.answer).with_feedback(second, second.answer)
    assert in_two.model.to_bytes() == model.with_feedback(rows, rows.answer).model.to_bytes()


def test_a_later_answer_replaces_an_earlier_one(model):
    row = orders(1, 1, channel="kiosk")
    changed = model.with_feedback(row, [True]).with_feedback(row, [False])
    assert changed.model.to_bytes() == model.with_feedback(row, [False]).model.to_bytes()


def test_cells_as_text_teach_the_same_as_typed_ones():
    table = every_type().drop_columns(["blob", "tags", "place"])
    model, answers = avf.fit(table).model, [True, False] * 10
    text = pa.table([as_text(column) for column in table[:20].columns], table.column_names)
    typed, shown = (with_feedback(model, rows, answers) for rows in (table[:20], text))
    assert shown.to_bytes() == typed.to_bytes() != model.to_bytes()


@pytest.mark.parametrize(
    ("answers", "message"),
    [([True], "2 rows, but 1 answers"), (["no", "no"], "not 'no'"), ([1, np.nan], "not nan")],
)
def test_unclear_answers_are_refused(model, answers, message):
    with pytest.raises(DataError, match=message):
        model.with_feedback(orders(2), answers)


def test_twins_of_a_dismissed_combination_sink():
    history = orders(3000)[["country", "channel"]]
    model = avf.fit(history.assign(currency=np.where(history.country == "PL", "PLN", "EUR")))
    odd = {"country": "PL", "currency": "EUR"}
    taught = model.with_feedback(orders(3, 1, **odd), [False] * 3)
    assert flagged(model, orders(50, 2, **odd)) > 0.9
    assert flagged(taught, orders(50, 2, **odd)) < 0.2
    assert flagged(taught, orders(50, 2, country="DE", currency="PLN")) > 0.9


NUMBERS = st.none() | st.floats() | st.integers(-3, 3).map(float)


@pytest.mark.filterwarnings("error")
@settings(max_examples=25)
@given(
    rows=st.lists(
        st.tuples(NUMBERS, st.none() | st.sampled_from("abcd"), st.booleans()), min_size=2
    ),
    copies=st.sampled_from([1, 7]),
)
def test_any_cells_and_answers_give_finite_scores_and_a_threshold(rows, copies):
    x, z, answers = zip(*rows * copies, strict=True)
    table = pa.table({"x": pa.array(x, pa.float64()), "z": pa.array(z, pa.string())})
    half = len(table) // 2
    taught = avf.fit(table[:half]).with_feedback(table[half:], answers[half:])
    assert np.isfinite([taught.lower, *taught.score(table)["avf_score"].to_numpy()]).all()
