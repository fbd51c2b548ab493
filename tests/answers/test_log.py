"""The log of answers, and which of them a day uses."""

import datetime as dt
import json
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avf import storage
from avf.errors import SettingError
from avf_pipeline.settings import Recipe
from avf_pipeline.store import Store, answers
from avf_pipeline.store.answers import Answer, AnswerLog, DayAnswers, give, undo
from tests.pipeline.support import day

RECIPE = Recipe(name="a", source="{date}", store="s", baseline={"days": 3, "min_days": 2})
SOME = [
    Answer(kind="accept", date=day(5), target="level:amount"),
    Answer(kind="mute", date=day(5), target="missing:note", until=day(7), reason="Known"),
    Answer(kind="incident", date=day(5)),
    Answer(kind="bad", date=day(5), target="k1", cells={"amount": "9"}),
    Answer(kind="fine", date=day(6), target="k2", cells={"amount": "1"}),
]


@pytest.fixture
def store(tmp_path):
    return Store(str(tmp_path))


@pytest.mark.parametrize(
    ("number", "kinds"),
    [
        (4, ""),
        (5, "accept mute"),
        (6, "accept bad incident mute"),
        (7, "accept bad fine incident mute"),
        (8, "accept bad fine incident"),
        (9, "accept bad fine"),
    ],
)
def test_dates_decide_which_answers_a_day_uses(store, number, kinds):
    used = give(store, "a", SOME, "ann").for_day(day(number), RECIPE)
    assert sorted(used.ids) == kinds.split()


def test_the_order_of_answers_does_not_matter(tmp_path_factory):
    keys = set()

    @given(st.permutations(SOME))
    def stored_in(order):
        store = Store(str(tmp_path_factory.mktemp("store")))
        for answer in order:
            log = give(store, "a", [answer], "ann")
        keys.add(log.for_day(day(7), RECIPE).cache_key)

    stored_in()
    assert len(keys) == 1
    assert keys != {DayAnswers().cache_key}


def test_an_earlier_revision_stays_as_it_was(store):
    before = give(store, "a", SOME, "ann")
    give(store, "a", [SOME[3].model_copy(update={"kind": "fine"})], "bo")
    after = undo(store, "a", [SOME[0].id], "cy")
    as_it_was = after.for_day(day(7), RECIPE, before.revision)
    assert as_it_was.cache_key == before.for_day(day(7), RECIPE).cache_key
    assert [a.kind for a in after.live()] == ["fine", "incident", "mute", "fine"]
    undone = {a.kind: (a.given.by, a.undone.by) for a in after.answers if a.undone}
    assert undone == {"accept": ("ann", "cy"), "bad": ("ann", "bo")}


def test_an_undone_row_loses_its_values_in_the_end(store, monkeypatch):
    give(store, "a", SOME, "ann")
    assert undo(store, "a", [SOME[3].id], "ann").answers[3].cells == {"amount": "9"}
    monkeypatch.setattr(answers, "KEEP_UNDONE_CELLS", dt.timedelta(seconds=-1))
    log = undo(store, "a", [SOME[0].id], "ann")
    assert [answer.cells for answer in log.answers[3:]] == [{}, {"amount": "1"}]


def test_giving_an_answer_again_changes_nothing(store):
    assert give(store, "a", SOME, "ann") == give(store, "a", SOME, "bo")


def test_a_wrong_id_undoes_nothing(store):
    before = give(store, "a", SOME, "ann")
    with pytest.raises(SettingError, match=f"did you mean '{SOME[1].id}'"):
        undo(store, "a", [SOME[0].id, SOME[1].id[:-1]], "ann")
    assert AnswerLog.read(store, "a") == before


def test_an_incident_leaves_the_baseline(store):
    recipe = give(store, "a", SOME, "ann").with_incidents(RECIPE)
    assert recipe.window(day(7)) == [day(4), day(6)]


@pytest.mark.parametrize("where", ["tmp_path", "bucket"])
def test_concurrent_writers_lose_nothing(request, where):
    store = Store(str(request.getfixturevalue(where)))
    incidents = [Answer(kind="incident", date=day(number)) for number in range(8)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda answer: give(store, "a", [answer], "ann"), incidents))
    log = AnswerLog.read(store, "a")
    assert sorted(answer.given.revision for answer in log.live()) == list(range(1, 9))


@pytest.mark.parametrize("content", ["{", json.dumps({"format_version": 2})])
def test_a_log_that_cannot_be_read_is_never_overwritten(store, content):
    uri = store.at("answers", "a", "answers.json")
    storage.write_bytes(uri, content.encode())
    with pytest.raises(SettingError, match=r"answers\.json"):
        give(store, "a", SOME, "ann")
    assert storage.read_bytes(uri) == content.encode()


def test_past_the_size_limit_only_rows_are_refused(store, monkeypatch):
    monkeypatch.setattr(answers, "MAX_BYTES", 10)
    with pytest.raises(SettingError, match="nothing was stored"):
        give(store, "a", SOME, "ann")
    assert len(give(store, "a", SOME[:3], "ann").live()) == 3


def test_answered_rows_take_the_types_of_the_scored_day():
    cells = [
        {"amount": "9.5", "at": "2024-03-01 22:00:00-0500", "time": "03:04:05", "gone": "x"},
        {"amount": "tbd", "shop": "007"},
    ]
    used = DayAnswers(
        tuple(
            Answer(kind=kind, date=day(1), cells=row)
            for kind, row in zip(["bad", "fine"], cells, strict=True)
        )
    )
    schema = pa.schema(
        {
            "amount": pa.float64(),
            "at": pa.timestamp("us", "UTC"),
            "time": pa.time64("us"),
            "shop": pa.string(),
            "avf_stray:amount": pa.string(),
        }
    )
    table, is_outlier = used.table(schema)
    assert (table.schema, is_outlier) == (schema, [True, False])
    assert [list(row.values()) for row in table.to_pylist()] == [
        [9.5, dt.datetime(2024, 3, 2, 3, tzinfo=dt.UTC), dt.time(3, 4, 5), None, None],
        [None, None, None, "007", "tbd"],
    ]
