import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import avf
from avf.errors import DataError, SettingError, StorageError
from avf.options import METHODS
from tests.library.tables import every_type, payments

ADDED = ["avf_score", "avf_outlier", "avf_reason"]
KINDS = {
    "pandas": lambda table: table.to_pandas(),
    "pandas on Arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_arrow,
    "batch": lambda table: table.combine_chunks().to_batches()[0],
}


def added(table):
    if isinstance(table, pd.DataFrame):
        return pa.table({n: pa.array(table[n], from_pandas=True) for n in ADDED}).to_pylist()
    return pa.table(table.select(ADDED)).to_pylist()


def test_scores_are_the_sums_of_counts():
    frame = pd.DataFrame({"colour": list("rrrb"), "size": [1, 1, 2, 3]})
    scored = avf.fit(frame, method="avf", lower_quantile=0.25).score(frame)
    assert scored.avf_score.tolist() == [5, 5, 4, 2]
    assert scored.avf_outlier.tolist() == [False, False, False, True]
    assert scored.avf_reason[3].startswith("colour = b: 1 of 4 rows")
    assert scored.avf_reason[:3].isna().all()


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_table_comes_back_as_itself_with_the_same_scores(kind):
    # pandas holds integers beside a null as floats, which cannot tell these apart.
    table = every_type().drop_columns(["big_id"] if kind == "pandas" else [])
    frame = KINDS[kind](table)
    scored = avf.fit(frame, lower_quantile=0.1).score(frame)
    assert type(scored) is type(frame)
    assert added(scored) == added(avf.fit(table, lower_quantile=0.1).score(table))


def test_a_pandas_frame_keeps_its_index_and_is_not_changed():
    frame = pd.DataFrame({0: ["a", 1, "a", None], 1: pd.cut([1, 1, 1, 9], 2), 2: range(4)})
    frame.index = ["z", "z", "y", "x"]
    scored = avf.fit(frame, method="avf", id=2).score(frame)
    assert list(frame.columns) == [0, 1, 2]
    assert list(scored.index) == ["z", "z", "y", "x"]
    assert scored.avf_score.tolist() == [5, 4, 5, 2]


def test_rarer_arrow_types_are_counted():
    values = [1, 1, 1, 2]
    table = pa.table(
        {
            "wait": pa.array(values, pa.duration("s")),
            "half": pa.array(np.array(values, np.float16)),
            "view": pa.array(map(str, values), pa.string_view()),
            "coded": pa.array(values).dictionary_encode(),
            "uuid": pa.array([bytes([255 - value]) * 16 for value in values], pa.uuid()),
        }
    )
    scored = avf.fit(table, method="avf", lower_quantile=0.25).score(table)
    assert scored["avf_score"].to_pylist() == [15, 15, 15, 5]


@pytest.mark.parametrize("method", METHODS)
def test_a_row_scores_the_same_alone_as_among_others(method):
    model = avf.fit(payments(3000), method=method, lower_quantile=0.2, upper_quantile=0.8)
    today = payments(40, seed=1)
    alone = [row for at in range(40) for row in added(model.score(today[at : at + 1]))]
    assert alone == added(model.score(today))
    assert any(row["avf_reason"] for row in alone)


def test_scoring_again_replaces_the_added_columns():
    table = payments(500)
    scored = avf.fit(table).score(table)
    assert avf.fit(scored).score(scored) == scored


def test_no_rows_in_gives_no_rows_out():
    frame = payments(500).to_pandas()
    assert list(avf.fit(frame).score(frame[:0]).columns) == [*frame.columns, *ADDED]
    with pytest.raises(DataError, match="no rows"):
        avf.fit(frame[:0])


@pytest.mark.parametrize("more", [{}, {"segment_by": "hiv"}, {"categorical": "all"}])
def test_a_sensitive_column_leaves_no_trace_in_the_model(more):
    frame = pd.DataFrame({"ward": list("aab") * 100, "hiv": ["no"] * 150 + ["yes"] * 150})
    other = frame.assign(hiv=["no"] * 299 + ["yes"])
    model, of_other = (avf.fit(each, sensitive="hiv", **more) for each in (frame, other))
    assert model.skipped["hiv"].startswith("sensitive")
    assert model.model.to_bytes() == of_other.model.to_bytes()
    assert added(model.score(frame)) == added(model.score(other))


@pytest.mark.parametrize("extreme", [np.inf, -np.inf, 1e308])
def test_an_infinite_number_among_whole_ones_ranks_first(extreme):
    frame = pd.DataFrame({"n": [*np.arange(200.0) % 50, extreme]})
    assert avf.fit(frame).score(frame).avf_score.argmin() == 200


@pytest.mark.parametrize("rows", [60, 20_000])
def test_numbers_stored_as_text_score_as_numbers(rows):
    numbers = pd.DataFrame({"n": np.random.default_rng(0).integers(1, 500, rows)})
    numbers.loc[7, "n"] = 99_999
    scored, of_text = (avf.fit(each).score(each) for each in (numbers, numbers.astype(str)))
    assert of_text.avf_score.argmin() == 7
    assert added(of_text) == added(scored)


def test_dates_stored_as_text_are_treated_as_dates():
    times = pd.Series(pd.date_range("2026-01-01", periods=200, freq="h"))
    model = avf.fit(pd.DataFrame({"day": times.dt.date, "at": times}).astype(str))
    assert model.columns == {"at": "by hour of the day: 24 values"}
    assert model.skipped["day"].startswith("a date")


@pytest.mark.parametrize("odd", [3, 2**100])
def test_polars_128_bit_integers_are_scored(odd):
    frame = pl.DataFrame({"n": pl.Series([1, 2] * 60 + [odd], dtype=pl.Int128)})
    assert avf.fit(frame).score(frame)["avf_score"].arg_min() == 120


def test_a_saved_pandas_index_is_not_scored():
    frame = pd.DataFrame({"Unnamed: 0": [5, 1, 9, 1], "__index_level_0__": 3, "a": list("xxxy")})
    assert list(avf.fit(frame).columns) == ["a"]


def test_na_in_a_column_of_booleans_is_missing():
    model = avf.fit(pd.DataFrame({"paid": [True, False] * 60}))
    assert model.score(pd.DataFrame({"paid": ["NA"]})).avf_score.equals(
        model.score(pd.DataFrame({"paid": [None]})).avf_score
    )
    assert model.model.whole.features[0].codes_of(pa.array(["NA", "maybe"])).tolist() == [2, 3]


def test_digits_with_leading_zeros_stay_text():
    frame = pd.DataFrame({"branch": [f"{n % 100:03}" for n in range(1000)]})
    assert avf.fit(frame).columns == {"branch": "by value: 100 values"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ignore": "Colour"}, "no column 'Colour'; did you mean 'colour'"),
        ({"sensitiv": "colour"}, "did you mean 'sensitive'"),
        ({"lower_quantile": 5}, "from 0 to 0.5"),
        ({"upper_quantile": 0.01}, "from 0.5 to 1"),
        ({"lower": 2, "upper": 1}, "all rows would be flagged"),
        ({"aggregate": "median"}, "sum or mean"),
    ],
)
def test_wrong_settings_are_named(settings, message):
    with pytest.raises(SettingError, match=message):
        avf.fit(pd.DataFrame({"colour": list("rrb")}), **settings)


def test_absent_and_repeated_columns_are_refused():
    frame = pd.DataFrame({"a": list("xxy"), "b": list("xxy")})
    with pytest.raises(DataError, match="lacks columns that the model scores: 'b'"):
        avf.fit(frame).score(frame[["a"]])
    with pytest.raises(DataError, match="more than one column is named 'a'"):
        avf.fit(frame[["a", "a"]])


def test_a_saved_model_scores_the_same(tmp_path, bucket):
    table = payments(2000)
    model = avf.fit(table, upper_quantile=0.99)
    for path in (tmp_path / "model.avf", f"{bucket}/model.avf"):
        model.save(path)
        assert avf.load(path).score(table) == model.score(table)
    assert zipfile.ZipFile(tmp_path / "model.avf").namelist() == ["tree.json", "arrays.zst"]


def test_loading_names_what_is_wrong(tmp_path):
    with pytest.raises(StorageError, match="no such model"):
        avf.load(tmp_path / "absent.avf")
    (tmp_path / "notes.avf").write_text("notes")
    with pytest.raises(DataError, match=r"notes\.avf: not a saved AVF model"):
        avf.load(tmp_path / "notes.avf")


def test_importing_loads_nothing_heavy():
    script = (
        "import sys, avf, avf.spark; assert not {'numpy', 'pyarrow', 'pyspark'} & set(sys.modules);"
        "avf.fit; assert 'pyspark' not in sys.modules;"
        "import avf.spark.engine; assert 'pyspark.ml' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
