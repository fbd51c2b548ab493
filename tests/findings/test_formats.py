import uuid

import numpy as np
import pytest

from tests.findings.finding import findings, words


def emails(random, count):
    styles = ["{0}.{1}@{2}", "{0}{3}@{2}", "{0}_{1}@mail.{2}", "{0}-{1}{3}@{2}", "{0}+{3}a@{2}"]
    parts = zip(words(random, count), words(random, count), strict=True)
    return [
        random.choice(styles).format(first, last, "example.org", random.integers(99)).lower()
        for first, last in parts
    ]


COLUMNS = {
    "id": lambda random, count: [f"R{n:06}" for n in random.permutation(99_999)[:count]],
    "email": emails,
    "uuid": lambda random, count: [str(uuid.UUID(bytes=random.bytes(16))) for _ in range(count)],
    "name": lambda random, count: [f"{a} {a[::-1].title()}" for a in words(random, count)],
}
FAULTS = {
    "id": ["r001234", "R-001234", "R01234", "001234", "n/a"],
    "email": ["jo at example.org", "jo@example", "jo@@example.org", "jo@example,org", "@a.org"],
    "uuid": [str(uuid.UUID(int=7**40))[:-1], uuid.UUID(int=7**41).hex, "unknown"],
    "name": ["ann lee", "ANN LEE", "J0hn Lee", "12345"],
}


def table(name, seed, rows=1000):
    return {
        name: COLUMNS[name](np.random.default_rng(seed), rows),
        "kind": ["a", "b"] * (rows // 2),
    }


@pytest.mark.parametrize("name", COLUMNS)
def test_only_the_misshapen_values_are_found(name, against):
    today = table(name, 2)
    today[name][: len(FAULTS[name])] = FAULTS[name]
    assert sorted(findings(today, against(table(name, 1)))) == list(range(len(FAULTS[name])))


def test_the_reason_gives_the_usual_shape_in_a_column_too_unique_to_count():
    addresses = [f"user{row}@example.org" for row in range(9000)]
    addresses[8500] = "jo at example.org"
    assert findings({"email": addresses, "kind": ["a", "b"] * 4500}) == {
        8500: "email = jo at example.org: over 99.9% look like a9@a.a"
    }


def test_a_repeated_placeholder_is_a_fault_and_a_repeated_code_is_meant():
    codes = [f"{number}" for number in np.random.default_rng(0).integers(20_000, 20_900, 5000)]
    codes[:20] = ["POST", "n/a"] * 10
    assert sorted(findings({"code": codes}, kind="bad_format")) == list(range(1, 20, 2))


def test_a_second_format_and_a_growing_counter_are_no_faults():
    def tickets(start):
        numbers = range(start, start + 1000)
        return {
            "ticket": [f"T{number}" for number in numbers],
            "order": [f"{'C' * (number % 20 == 0)}5{number:06}" for number in numbers],
            "kind": ["a", "b"] * 500,
        }

    assert findings(tickets(9005)) == {}
    assert findings(tickets(9990), tickets(8990)) == {}


def test_a_baseline_shows_a_format_that_changed_in_every_row():
    today = table("id", 2)
    today["id"] = [value.lower() for value in today["id"]]
    assert len(findings(today, table("id", 1))) == 1000
