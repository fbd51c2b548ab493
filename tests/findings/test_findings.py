import datetime

import numpy as np
import pyarrow as pa
import pytest

from avf.results import MASK
from tests.analysing import run

CITIES = {"Lyon": "France", "Paris": "France", "Turin": "Italy", "Bergen": "Norway"}


def orders(seed, rows=3000):
    random = np.random.default_rng(seed)
    cities = random.choice(list(CITIES), rows).tolist()
    return {
        "city": cities,
        "country": [CITIES[city] for city in cities],
        "channel": random.choice(["web", "shop"], rows).tolist(),
        "amount": random.uniform(5, 80, rows).round(2).tolist(),
        "customer": [f"c{number}" for number in random.zipf(1.3, rows)],
    }


@pytest.fixture(params=["itself", "a baseline"])
def baseline(request):
    return orders(1) if request.param == "a baseline" else None


def test_clean_rows_and_routine_new_customers_stay_quiet(baseline):
    result = run(orders(2), baseline=baseline)
    assert result.findings == []
    assert not result.analysis.verdict.review


def test_each_fault_is_found_once_with_its_cause(baseline):
    table = orders(2)
    table["channel"][10] = "wbe"
    table["amount"][20] = 5000.0
    table["channel"][30] = None
    table["city"][40], table["country"][40] = "Turin", "Norway"
    result = run(table, baseline=baseline)
    assert [(line["avf_row"], line["kind"], line["columns"]) for line in result.findings] == [
        ("10", "rare_value", "channel"),
        ("20", "out_of_range", "amount"),
        ("30", "missing", "channel"),
        ("40", "broken_pair", "city, country"),
    ]
    assert "close to web" in result.findings[0]["reason"]
    assert "have country = Italy" in result.findings[3]["reason"]
    assert result.analysis.verdict.review


def test_a_typo_is_found_even_where_new_values_are_routine():
    random = np.random.default_rng(0)
    names = ["".join(random.choice(list("abcdefghijklmnop"), 9)) for _ in range(2000)]
    streets = [names[rank % 2000] for rank in random.zipf(1.4, 3000)]
    streets[5] = names[1][:-1]
    assert run({"street": streets}).flagged() == {5}


def test_a_stray_word_is_reported_and_shown_as_it_came():
    amounts, strays = [*range(199), None], [None] * 199 + ["twelve"]
    result = run({"amount": amounts, "avf_stray:amount": strays}, method="avf")
    assert [(line["kind"], line["reason"]) for line in result.findings] == [
        ("stray", "amount = twelve: not a number")
    ]
    assert result.outliers[0]["amount"] == "twelve"


@pytest.mark.parametrize("method", ["avf", "subspace"])
def test_a_row_is_judged_against_its_segment(method):
    random = np.random.default_rng(0)
    shops = ["kiosk"] * 1000 + ["jeweller"] * 1000 + ["stall"] * 20
    amounts = np.concatenate([random.uniform(1, 9, 1000), random.uniform(0, 5000, 1020)])
    amounts[7] = 400
    table = {"shop": shops, "amount": amounts}
    alone, segmented = run(table, method=method), run(table, method=method, segment_by="shop")
    assert 7 not in alone.flagged()
    assert 7 in segmented.flagged("out_of_range")
    assert segmented.findings[0]["reason"].startswith("among shop = kiosk, amount = 400")
    assert np.argmin(segmented.scores[:1000]) == 7
    assert np.array_equal(np.argsort(segmented.scores[2000:]), np.argsort(alone.scores[2000:]))


def test_sensitive_values_appear_nowhere(baseline):
    table = orders(2)
    table["city"][10], table["amount"][20], table["country"][40] = "Lyno", 5123.0, "Italy"
    result = run(table, baseline=baseline, sensitive=("city", "amount"), segment_by="city")
    assert not {10, 20} & result.flagged()
    assert {line["city"] for line in result.outliers} == {MASK}
    everything = repr((result.analysis, result.outliers, result.findings))
    assert not [
        secret for secret in [*CITIES, "Lyno", " 5123", "'5123", "5,123"] if secret in everything
    ]


def test_formulas_stay_text_and_numbers_stay_numbers():
    result = run(pa.table({"=name": ["=1+1", "-7", "@x", "-7"]}), method="avf")
    assert [line["'=name"] for line in result.outliers] == ["'=1+1", "'@x", "-7", "-7"]
    assert result.outliers[0]["avf_reason"].startswith("'=name")
    (found,) = run({"=name": ["a"] * 200 + ['b,"\n=c']}).findings
    assert (found["columns"], found["reason"][:15]) == ("'=name", "'=name = b,\"\n=c")


def test_a_bad_date_is_found_though_dates_are_not_scored():
    dates = [datetime.date(2026, 3, 1 + row % 9) for row in range(119)]
    table = {
        "due": [*dates, None],
        "avf_stray:due": [None] * 119 + ["soon"],
        "pay": ["a", "b"] * 60,
    }
    assert [line["reason"] for line in run(table).findings] == ["due = soon: not a date"]
    assert run(table, ignore=("due",)).findings == []


def test_unscored_sensitive_columns_are_not_checked():
    table = orders(2)
    table["email"] = [f"user{row}@example.org" for row in range(2999)] + ["secret at home"]
    table["code"] = [city.upper() for city in table["city"][:-1]] + ["PARIS"]
    table["city"][-1], table["country"][-1] = "Turin", "Italy"
    assert {line["columns"] for line in run(table).findings} >= {"email", "city, code"}
    assert run(table, sensitive=("email", "code"), id=("email",)).findings == []
