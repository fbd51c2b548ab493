import itertools
import unicodedata

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from avf.checks.shapes import LONGEST_SHAPE, shapes


def symbol(character):
    category = unicodedata.category(character)
    return {"Lu": "A", "Nd": "9"}.get(category, "a" if category[0] in "LM" else character)


def plain_shape(text):
    runs = itertools.groupby(map(symbol, text))
    shape = "".join(key if key in "Aa9" else "".join(run) for key, run in runs)
    return shape if len(shape) <= LONGEST_SHAPE else shape[: LONGEST_SHAPE - 1] + "…"


def test_runs_of_letters_and_digits_collapse():
    texts = ["jo@example.org", "R0001", "user12@x.com", "Émile  Zola", "東京-3", "", None]
    expected = ["a@a.a", "A9", "a9@a.a", "Aa  Aa", "a-9", "", None]
    assert shapes(pa.array(texts)).to_pylist() == expected


@given(st.lists(st.none() | st.text("abXY019 .-@éÉ東€٣", max_size=60)), st.integers(0, 9))
def test_shapes_match_a_plain_definition_in_any_slice(texts, start):
    expected = [text and plain_shape(text) for text in texts[start:]]
    assert shapes(pa.array(texts, pa.string())[start:]).to_pylist() == expected
