import numpy as np
import pytest

from tests.findings.finding import findings, words


@pytest.mark.parametrize(("rows", "placeholders"), [(30, 1), (60, 2), (1000, 1), (1000, 5)])
def test_placeholders_in_the_baseline_hide_no_large_amount(rows, placeholders):
    amounts = np.random.default_rng(0).uniform(3, 150, rows).round(2)
    before = np.append(amounts, [999_999_999] * placeholders)
    assert list(findings({"amount": [20, 5_000_000, 140]}, {"amount": before})) == [1]


def test_a_placeholder_that_the_baseline_is_full_of_is_no_news():
    before = np.append(np.random.default_rng(0).uniform(3, 150, 950), [999_999_999] * 50)
    assert list(findings({"amount": [999_999_999, 5_000_000]}, {"amount": before})) == [1]


def test_the_ends_of_a_range_of_large_numbers_differ():
    meters = 2**53 + np.append(np.arange(149), 10_000)
    (reason,) = findings({"meter": np.append(meters, meters[:9])}).values()
    low, high = reason.partition(" are ")[2].split(" to ")
    assert int(low.replace(",", "")) < int(high.replace(",", ""))


def test_a_name_seen_a_few_times_among_many_is_not_far_more_common():
    towns = (
        words(np.random.default_rng(0), 500) + ["Conroe"] + words(np.random.default_rng(1), 20) * 5
    )
    assert findings({"town": towns + ["Monroe"] * 5}) == {}
    assert list(findings({"town": towns + ["Monroe"] * 50})) == [500]


def test_the_end_of_a_tail_is_no_rare_value_and_one_apart_from_all_is():
    visits = np.repeat(range(9), [2000, 900, 300, 90, 30, 9, 4, 2, 1])
    carriers = np.repeat(words(np.random.default_rng(0), 9), np.bincount(visits))
    assert findings({"visits": visits}) == findings({"carrier": carriers}) == {}
    assert list(findings({"stars": [1, 2, 3, 4, 5] * 200 + [7]})) == [1000]


def test_the_next_day_of_the_month_is_no_new_value_and_a_new_grade_is():
    before = {"day": np.repeat([3, 4, 5], 100), "grade": [3, 4, 5] * 100}
    assert list(findings({"day": [6, 6, 6], "grade": [3, 6, 5]}, before)) == [1]
