"""Masking follows a sensitive column into whatever may hold its values."""

import json

import pyarrow as pa
import pytest

from avf.errors import DataError
from avf.options import Options


def lines(*rows):
    return {"a.jsonl": "".join(json.dumps({"shop": "x"} | row) + "\n" for row in rows)}


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize(
    ("files", "secret", "masked"),
    [
        (lines({"card": "1"}, {"card": {"no": "2"}}), "card", ["card", "card.no"]),
        (lines({"pay": {"card": {"no": 1}, "fee": 2}}), "card", ["pay.card.no"]),
        (lines({"card": {"no": 1}}, {"card": "2"}), "card.no", ["card.no", "card"]),
        (lines({"card": "1", "old": [{"Card": "2"}], "tags": ["card"]}), "card", ["card", "old"]),
        (lines({"email": "a"}, {"email": "b"}, {"contact": "c"}), "email", ["email", "contact"]),
        (lines({"email": "a", "tip": 1}, {"email": "b"}, {"tip": 2}), "email", ["email"]),
        ("card,n,card,card.1\na,1,b,c\n", "card", ["card", "card_3", "card.1"]),
        ("n,E-mail,email_sent\n1,a,b\n", "email", ["E-mail"]),
        ("n,Prénom\n1,a\n", "prenom", ["Prénom"]),
        ("1,2,3,4,5,6,7,8,9,10,11\n" * 3, "column_1", ["column_1"]),
        ({"a.csv": "n,email\n1,a\n", "b.csv": "n,to\n1,b\n"}, "email", ["email", "to"]),
        ({"a.csv": "n,email\n1,a\n", "b.csv": "n,email,to\n1,b,c\n"}, "email", ["email"]),
        ({"a.pq": pa.table({"E Mail": ["a"], "j": ['{"email": 1}']})}, "email", ["E Mail", "j"]),
    ],
)
def test_what_may_hold_a_sensitive_value_is_masked(read, files, secret, masked, in_place):
    result = read(files, sensitive=[secret], in_place=in_place)
    assert list(result.done.sensitive) == masked
    assert set(result.done.masking(Options(sensitive=(secret,))).sensitive) == set(masked)
    assert ("Masked" in result.notices) == (masked != [secret])


def test_a_name_that_matches_no_column_is_left_to_be_refused(read):
    result = read("n,to\n1,a\n", sensitive=["email"])
    assert result.done.masking(Options(sensitive=("email",))).sensitive == ("email",)


@pytest.mark.parametrize("name", ["Birth-Day", "born"])
def test_messages_quote_no_cell_that_may_be_sensitive(read, name):
    with pytest.raises(DataError, match="••• in column"):
        read(f"n,{name}\n1,03/04/1980\n", sensitive=["birthday"])
    result = read(f"n,{name}\n1,5\n2,6\n3,secret\n", sensitive=["birthday"])
    assert "held no number" in result.notices
    assert "secret" not in result.notices
