import datetime as dt
import json
import subprocess
import sys
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from avf.errors import SettingError
from avf.options import Options
from avf.table.engine import Threads
from avf.table.rows import Rows
from avf_pipeline.settings.read import ReadSettings
from avf_pipeline.sources.files.convert import SourceFile, convert
from avf_pipeline.stages.validate import columns
from avf_pipeline.stages.validate.builtin import run_builtin_checks
from avf_pipeline.stages.validate.gx import pieces
from avf_pipeline.stages.validate.gx.checks import run_checks
from avf_pipeline.stages.validate.gx.judge import judge
from avf_pipeline.stages.validate.gx.suites import default_suite, draft_suite, parse_suite
from tests.pipeline.support import avf, day, payments

N, S = "src.ip", "a`b Order"
POSITIVE = {"type": "comparison", "column": {"name": N}, "operator": ">", "parameter": 0}
ABOVE_MEAN = {"row_condition": "y > y.mean()", "condition_parser": "pandas"}
EVERY_REACH = [
    ("column_values_to_be_between", {"column": N, "min_value": 0, "max_value": 8, "mostly": 0.7}),
    ("column_values_to_not_be_null", {"column": S, "mostly": 0.8}),
    ("column_values_to_be_null", {"column": "x", "mostly": 0.3}),
    ("column_values_to_be_between", {"column": "x", "max_value": 1}),
    ("column_values_to_be_in_set", {"column": S, "value_set": ["a", "b"], "mostly": 0.75}),
    ("column_values_to_match_regex", {"column": S, "regex": "[ab]", "row_condition": POSITIVE}),
    ("column_pair_values_a_to_be_greater_than_b", {"column_A": N, "column_B": "y"}),
    ("column_values_to_be_unique", {"column": N, "mostly": 0.4}),
    ("compound_columns_to_be_unique", {"column_list": [N, S]}),
    ("column_values_to_be_increasing", {"column": "y"}),
    ("column_max_to_be_between", {"column": N, "max_value": 7}),
    ("column_median_to_be_between", {"column": "y", "min_value": 1}),
    ("column_unique_value_count_to_be_between", {"column": S, "max_value": 2}),
    ("table_row_count_to_be_between", {"min_value": 8}),
    ("table_row_count_to_be_between", {"min_value": 4, "row_condition": POSITIVE}),
    ("table_columns_to_match_set", {"column_set": [N, S, "x", "y"]}),
    ("column_values_to_not_be_null", {"column": "x", **ABOVE_MEAN}),
    ("column_values_to_be_unique", {"column": S, **ABOVE_MEAN}),
]


def suite(*checks, severity="warning"):
    listed = [
        {"type": f"expect_{kind}", "kwargs": arguments, "severity": severity}
        for kind, arguments in checks
    ]
    return parse_suite(json.dumps({"expectations": listed}), "suite.json")


def check(table, *checks, sensitive=(), severity="warning"):
    rows = Rows.from_table(pa.table(table))
    return run_checks(suite(*checks, severity=severity), rows, sensitive)


ROW = st.tuples(
    st.none() | st.integers(-1, 9),
    st.none() | st.sampled_from("abc"),
    st.sampled_from([None, float("nan"), 0.5, 2.5]),
    st.integers(0, 3),
)


@pytest.mark.filterwarnings("ignore:.*row_condition|.*condition_parser:DeprecationWarning")
@settings(max_examples=6, phases=[Phase.generate])
@given(rows=st.lists(ROW, min_size=6, max_size=14))
def test_pieces_give_the_answer_of_gx_on_all_rows_at_once(rows):
    cells = zip(*[(1, "a", 0.5, 0), *rows], strict=True)
    table = pa.table(dict(zip([N, S, "x", "y"], cells, strict=True)))
    expectations = suite(*EVERY_REACH)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pieces, "PIECE_ROWS", 6)
        patch.setattr(columns, "KEYS_AT_ONCE", 5)
        results = run_checks(expectations, Rows.from_table(table, chunk_rows=3))
    for expectation, result in zip(expectations, results, strict=True):
        whole = judge(expectation, table.to_pandas())
        assert whole.error is None, result
        assert (result.passed, result.failing_rows) == (whole.passed, whole.failing), result
        if whole.failing is not None:
            assert result.observed == f"{whole.failing} of {whole.considered} rows"
        if whole.failing and not whole.passed:
            assert [int(sample["avf_row"]) for sample in result.samples] == whole.positions


@settings(max_examples=8, phases=[Phase.generate])
@given(rows=st.lists(ROW, min_size=6, max_size=14), key=st.sampled_from([(N,), ("x",), (S, N)]))
def test_the_built_in_checks_give_the_results_of_gx(rows, key):
    cells = zip(*[(1, "a", 0.5, 0), *rows], strict=True)
    table = pa.table(dict(zip([N, S, "x", "y"], cells, strict=True)))
    rows, options = Rows.from_table(table, chunk_rows=3), Options(id=key)
    expected = run_checks(default_suite(table.schema, options), rows)
    assert run_builtin_checks(rows, options) == expected
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(columns, "KEYS_AT_ONCE", 5)
        assert run_builtin_checks(rows, options) == expected


def test_the_built_in_checks_do_not_import_gx():
    script = (
        "import sys, pyarrow; from avf.options import Options; from avf.table.rows import Rows;"
        "from avf_pipeline.stages.validate import run_builtin_checks as run;"
        "found = run(Rows.from_table(pyarrow.table({'a': [1, 1]})), Options(id=('a',)));"
        "print(found[-1].observed, 'great_expectations' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script]) == b"2 of 2 rows False\n"


def test_a_failed_check_of_distinct_values_names_them():
    wanted = {"column": "a", "value_set": ["x", "q"]}
    kinds = ("be_in_set", "contain_set", "equal_set")
    results = check({"a": [*"xyz"]}, *((f"column_distinct_values_to_{k}", wanted) for k in kinds))
    observed = ["also has y, z", "lacks q", "also has y, z; lacks q"]
    assert [result.observed for result in results] == observed


@pytest.mark.parametrize(
    ("cells", "kind", "arguments"),
    [
        ("2026-03-01 2026-03-02 2026-03-09", "be_in_set", ["2026-03-01", "2026-03-02"]),
        ("2026-03-01 2026-03-02 2026-03-09", "not_be_in_set", ["9 Mar 2026"]),
        ("2026-03-01T10:00Z 2026-03-01T11:00Z", "be_in_set", ["2026-03-01T10:00Z"]),
        ("1 2 3", "be_in_set", ["1", "2"]),
        ("1 2 5more x y z", "not_be_in_set", [1]),
        ("true true false", "be_in_set", ["true"]),
        ("2026-03-01 2026-03-02 2026-02-30", "match_strftime_format", "%Y-%m-%d"),
        ("13/03/2026 14/03/2026 soon", "match_strftime_format", "%d/%m/%Y"),
        ("2026-03-01T10:00:01 2026-03-02T10:00:02 x", "match_strftime_format", "%Y-%m-%dT%H:%M:%S"),
        ("2026-03-01 2026-03-02 2025-03-09", "match_regex", "^2026-"),
    ],
)
def test_a_suite_speaks_of_cells_as_the_file_has_them(tmp_path, cells, kind, arguments):
    (path := tmp_path / "a.csv").write_text("a,b\n" + "".join(f"{c},k\n" for c in cells.split()))
    read = convert([SourceFile(str(path), "a")], str(tmp_path), ReadSettings(), Threads())
    key = "value_set" if kind.endswith("set") else kind.removeprefix("match_")
    expectations = suite((f"column_values_to_{kind}", {"column": "a", key: arguments}))
    (result,) = run_checks(expectations, read.rows())
    assert result.observed == f"1 of {len(cells.split())} rows"


def test_checks_are_described_in_plain_words():
    results = check(
        {"a": [1], "b": ["x"]},
        ("column_values_to_be_between", {"column": "a", "min_value": 0, "mostly": 0.95}),
        ("column_max_to_be_between", {"column": "a", "max_value": 9, "strict_max": True}),
        ("column_values_to_be_in_set", {"column": "b", "value_set": ["x", "y"]}),
        ("column_values_to_be_increasing", {"column": "a", "strictly": True}),
    )
    assert [result.description for result in results] == [
        "a is at least 0 in at least 95% of rows",
        "The highest a is below 9",
        "b is one of x, y",
        "a: values to be increasing, strictly True",
    ]


def test_a_check_that_raises_is_not_a_failed_check():
    compares_text = ("column_values_to_be_between", {"column": "a", "min_value": 1})
    with pytest.raises(SettingError, match="could not run"):
        check({"a": ["x"]}, compares_text, severity="critical")
    (result,) = check({"a": ["x"]}, compares_text)
    assert result.observed.startswith("could not run")
    assert result.failing_rows is None


def test_a_missing_column_fails_its_checks():
    (result,) = check({"a": [1]}, ("column_values_to_not_be_null", {"column": "b"}))
    assert (result.passed, result.observed) == (False, "there is no column b")


def test_sensitive_values_are_nowhere_in_the_results():
    results = check(
        {"card": [4111, 5500], "shop": ["a", None]},
        ("column_values_to_be_in_set", {"column": "card", "value_set": [4111]}),
        ("column_max_to_be_between", {"column": "card", "max_value": 1}),
        ("column_values_to_not_be_null", {"column": "shop"}),
        sensitive=["card"],
    )
    assert not any(result.passed for result in results)
    assert "4111" not in repr(results)
    assert "5500" not in repr(results)
    assert (results[0].samples, results[0].failing_rows) == ([], None)


def test_large_whole_numbers_stay_exact_beside_missing_ones():
    ids = {"id": [9007199254740993, 9007199254740992, None]}
    assert check(ids, ("column_values_to_be_unique", {"column": "id"}))[0].passed


TYPED = {
    "flag": [True, None, False, True],
    "price": [Decimal("1.10"), Decimal("2"), Decimal("3"), Decimal("4")],
    "on": [dt.date(2024, 3, number) for number in (1, 2, 3, 4)],
    "at": [dt.datetime(2024, 3, number, tzinfo=dt.UTC) for number in (1, 2, 3, 4)],
    "naive": [dt.datetime(2024, 3, number) for number in (1, 2, 3, 4)],
    "nothing": [None] * 4,
    "ratio": [0.5, float("nan"), float("inf"), 1.0],
}


def test_a_draft_passes_on_its_own_sample_of_every_type():
    table = pa.table(TYPED)
    results = run_checks(
        parse_suite(draft_suite("a", table, Options()), ""), Rows.from_table(table)
    )
    assert len(results) > 6
    assert [result for result in results if not result.passed] == []


@pytest.mark.parametrize("column", ["on", "at", "naive"])
@pytest.mark.parametrize("bound", ["2024-03-02", "2024-03-02T00:00:00", "2024-03-02T00:00:00Z"])
def test_dates_compare_with_bounds_written_as_text(column, bound):
    (result,) = check(
        TYPED, ("column_values_to_be_between", {"column": column, "min_value": bound})
    )
    assert result.observed == "1 of 4 rows"


def test_a_suite_in_another_encoding_is_refused_and_not_garbled(project):
    (folder := project.folder / "expectations").mkdir(exist_ok=True)
    (folder / "payments.json").write_text('{"name": "Malmö", "expectations": []}', "cp1252")
    with pytest.raises(SettingError, match="must be saved as UTF-8"):
        project.fill(1, 1).run(1)


def test_a_drafted_suite_is_used_and_catches_a_lost_column(project):
    project.fill(1, 1)
    assert avf("suite", project.file, "--date", day(1)).exit_code == 0
    assert "--force" in avf("suite", project.file, "--date", day(1)).output
    assert len(project.run(1).checks) > 5
    project.put(2, payments(2).replace("channel", "route"))
    outcome = project.run(2)
    assert outcome.status == "invalid"
    assert "channel" in outcome.headline
