import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avf import serial
from avf.methods.subspace.axes import quantized
from avf.methods.subspace.explainer import Bands
from avf.methods.subspace.splits import DEPTH, TABLES, Splits
from avf.methods.subspace.weights import weights_of
from avf.model.detector import Model
from avf.model.fitting import fit_model, summarize_for
from avf.options import Options
from avf.table.chunks import TableChunk
from avf.table.rows import Rows


def fitted(columns, **options):
    chosen = Options(findings=False, **options)
    return fit_model(summarize_for(Rows.from_table(pa.table(columns)), chosen), chosen, clean=False)


def scores(model, columns):
    return model.view(TableChunk(pa.table(columns))).scores()


def own_scores(columns, **options):
    return scores(fitted(columns, **options), columns)


def causes(columns, row, tail="low"):
    return fitted(columns).view(TableChunk(pa.table(columns).slice(row, 1))).causes(tail)[0]


def payments(rows=5000, seed=0):
    random = np.random.default_rng(seed)
    items = random.lognormal(1, 0.5, rows)
    return {
        "amount": (items * random.lognormal(2, 0.3, rows)).round(2),
        "weight": items.round(3),
        "channel": random.choice(["web", "shop", "phone"], rows, p=[0.6, 0.3, 0.1]).astype(object),
        "country": random.choice(["DE", "FR", "NL", "PL"], rows).astype(object),
        "risk": random.normal(size=rows),
    }


def test_the_only_unique_row_is_first():
    columns = {"a": ["x"] * 899 + ["y"] * 100 + ["z"], "b": ["p"] * 899 + ["q"] * 100 + ["p"]}
    found = own_scores(columns)
    assert found[999] < found[900] < found[0]
    assert [(c.columns, c.count) for c in causes(columns, 999)] == [(["a"], 1)]


def test_an_odd_pair_of_common_values_is_first_and_is_counted():
    columns = {"a": ["x"] * 600 + ["y"] * 400, "b": ["p"] * 600 + ["q"] * 399 + ["p"]}
    found = own_scores(columns)
    assert found[999] < found[:999].min()
    (cause,) = causes(columns, 999)
    assert (sorted(cause.columns), cause.count, cause.of) == (["a", "b"], 1, 1000)


def test_an_odd_pair_of_numbers_is_explained_by_a_count_that_can_be_checked():
    random = np.random.default_rng(0)
    x = random.uniform(0, 100, 4000).round(2)
    y = (x + random.normal(0, 2, 4000)).round(2)
    x[7], y[7] = 85, 12
    assert own_scores({"x": x, "y": y}).argmin() == 7
    (cause,) = causes({"x": x, "y": y}, 7)
    least = float(cause.text.split(" or more")[0].split()[-1])
    most = float(cause.text.split(" or less")[0].split()[-1])
    assert cause.count == np.count_nonzero((x >= least) & (y <= most)) == 1


def test_a_typo_and_a_hundredfold_amount_rank_first_and_are_blamed():
    columns = payments()
    columns["country"][10] = "ED"
    columns["amount"][20] *= 100
    assert {10, 20} <= set(np.argsort(own_scores(columns))[:5])
    assert causes(columns, 10)[0].columns == ["country"]
    assert causes(columns, 20)[0].columns == ["amount"]


def test_one_enormous_value_does_not_hide_the_next_outlier():
    columns = payments()
    columns["amount"][[1, 2]] = 1e15, 3000
    assert list(np.argsort(own_scores(columns))[:2]) == [1, 2]
    assert causes(columns, 2)[0].text == "amount = 3000 (3,000 or more): 2 of 5,000 rows"


@pytest.mark.parametrize("seed", range(5))
def test_a_far_number_ranks_at_the_top_of_a_small_table(seed):
    columns = payments(60, seed)
    columns["amount"][17] = 40 * columns["amount"].max()
    assert 17 in np.argsort(own_scores(columns))[:2]


def test_a_row_off_the_line_of_two_numbers_is_odd_although_both_are_usual():
    random = np.random.default_rng(0)
    columns = {name: random.normal(size=3000) for name in "abx"}
    columns["y"] = 3 * columns["x"] + random.normal(0, 0.02, 3000)
    for name, value in zip("abxy", [0, 0, 0.1, -0.6], strict=True):
        columns[name][7] = value
    assert 7 in np.argsort(own_scores(columns))[:300]
    assert causes(columns, 7)[0].columns[0] in "xy"


def test_a_group_of_outliers_does_not_hide_itself():
    columns = payments()
    columns["amount"][:150], columns["weight"][:150], columns["risk"][:150] = 300, 20, 5
    assert np.isin(np.arange(150), np.argsort(own_scores(columns))[:200]).all()


def test_a_column_of_mostly_rare_values_does_not_drown_the_rest():
    columns = payments()
    columns["weight"][:10] = 25
    columns["shop"] = np.random.default_rng(1).zipf(1.2, 5000).astype(str)
    assert set(np.argsort(own_scores(columns, categorical=("shop",)))[:25]) > set(range(10))


@pytest.mark.parametrize("rows", [10, 5000])
def test_what_the_baseline_never_had_scores_below_the_nearest_that_it_had(rows):
    columns = payments(rows)
    model = fitted(columns)
    usual = {name: [values[0]] * 2 for name, values in columns.items()}
    low, high = columns["risk"].min(), columns["risk"].max()
    for name, seen_and_new in [
        ("risk", [high, high + 1e-9]),
        ("risk", [low, low - 1e-9]),
        ("risk", [high, np.inf]),
        ("risk", [columns["risk"][0], None]),
        ("country", [columns["country"][0], "XX"]),
    ]:
        seen, new = scores(model, usual | {name: seen_and_new})
        assert new < seen - 0.5, (name, seen_and_new)


def test_of_a_few_equally_common_values_none_is_odder_than_another():
    found = own_scores({"suit": ["clubs", "diamonds", "hearts", "spades"] * 100})
    assert np.allclose(found, np.log(1 / 4), atol=0.001)


def test_columns_that_go_missing_together_are_one_reason():
    columns = payments()
    columns["amount"][:30] = columns["weight"][:30] = np.nan
    assert sum("missing" in cause.text for cause in causes(columns, 0)) == 1


def test_a_new_code_between_known_numbers_is_unusual():
    model = fitted({"status": [200] * 900 + [404] * 70 + [500] * 30})
    found = scores(model, {"status": [200, 404, 500, 201]})
    assert found[3] < found[2] < found[1] < found[0]


def test_a_missing_number_is_unusual_only_where_it_is_rare():
    columns = payments()
    columns["risk"][:2500] = np.nan
    columns["weight"][4000] = np.nan
    order = np.argsort(own_scores(columns))
    assert 4000 in order[:5]
    assert np.mean(order[:250] < 2500) < 0.6


def test_scores_ignore_the_order_of_rows_and_columns_and_survive_saving():
    columns = payments()
    order = np.random.default_rng(1).permutation(5000)
    model = fitted({name: values[order] for name, values in reversed(columns.items())})
    assert serial.dumps(model.whole) == serial.dumps(fitted(columns).whole)
    assert np.array_equal(scores(Model.from_bytes(model.to_bytes()), columns), own_scores(columns))


def test_a_score_does_not_depend_on_the_rows_beside_it():
    model, table = fitted(payments()), pa.table(payments(20_000, seed=1))
    parts = [scores(model, table.slice(*cut)) for cut in [(0, 1), (1, 700), (701,)]]
    assert np.array_equal(np.concatenate(parts), scores(model, table))


@pytest.mark.parametrize("unit", [2.0**-400, 2.0**400])
def test_the_unit_of_a_number_does_not_matter(unit):
    columns = payments(1000)
    rescaled = columns | {"risk": columns["risk"] * unit}
    assert np.array_equal(own_scores(rescaled), own_scores(columns))


def test_a_fault_is_found_in_any_of_more_columns_than_there_are_questions():
    values = np.random.default_rng(0).normal(size=(1200, 1500))
    values[np.arange(5) * 250, np.arange(5)] = 1e4
    columns = {f"c{index}": column for index, column in enumerate(values)}
    assert set(np.argsort(own_scores(columns))[:5]) == set(range(5))


def test_the_high_tail_is_explained_by_common_values():
    columns = {"a": ["x"] * 90 + ["y"] * 10}
    assert [cause.count for cause in causes(columns, 0, "high")] == [90]


NUMBERS = st.none() | st.floats() | st.integers(-3, 3).map(float)


@pytest.mark.filterwarnings("error")
@given(st.lists(st.tuples(NUMBERS, NUMBERS, st.sampled_from("abc")), min_size=1, max_size=60))
def test_any_numbers_get_a_finite_score_and_a_reason(rows):
    x, y, z = zip(*rows, strict=True)
    table = pa.table({"x": pa.array(x, pa.float64()), "y": pa.array(y, pa.float64()), "z": z})
    model = fitted(table.slice(0, len(rows) // 2 + 1), categorical=("z",))
    view = model.view(TableChunk(table))
    assert np.isfinite(view.scores()).all()
    assert all(view.causes())


@given(st.lists(st.floats(width=32, allow_nan=False), min_size=2))
def test_narrowing_keeps_the_order(numbers):
    matrix = quantized(np.unique(np.array(numbers, np.float32)))
    assert (matrix[1:] >= matrix[:-1]).all()


@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=50))
def test_a_band_holds_just_the_numbers_that_its_text_describes(numbers):
    numbers = np.sort(numbers)
    bands = Bands.of(numbers)
    marks = bands.encode(numbers)
    for mark in set(marks.tolist()):
        _, first, last, text = bands.condition(0, mark)
        edge = float(text.removeprefix("over ").split()[0].replace(",", ""))
        described = {"less": numbers <= edge, "more": numbers >= edge}.get(
            text[-4:], numbers > edge
        )
        assert np.array_equal((marks >= first) & (marks <= last), described)


def test_a_cell_is_the_sides_read_as_a_binary_number():
    values = np.random.default_rng(0).normal(size=(4, 9000)).astype(np.float32)
    splits, matrix = (
        Splits.draw(values, np.ones(4, bool), np.ones(4), (TABLES, DEPTH)),
        quantized(values),
    )
    expected = np.zeros((TABLES, 9000), int)
    for axes, cuts in zip(splits.axes, splits.cuts, strict=True):
        expected = 2 * expected + (matrix[axes] > cuts[:, None])
    found = np.full_like(expected, -1)
    for tables, rows, cells in splits.cells(matrix):
        found[tables, rows] = cells % (1 << DEPTH)
    assert np.array_equal(found, expected)


def test_weights_favour_agreement_and_are_shared_among_copies():
    random = np.random.default_rng(0)
    agreeing = random.normal(size=(3, 5000)) * np.where(random.random(5000) < 0.1, 2.5, 1)
    values = np.vstack([agreeing, random.normal(size=5000), np.zeros(5000)])
    weights = weights_of(values, np.ones(5, bool))
    assert weights[:3].min() > 2 * weights[3] > weights[4] == 0
    copied = weights_of(np.vstack([values, values[[0, 0, 0]]]), np.ones(8, bool))
    assert copied[0] < copied[1]
