"""Which files are queued, and which model judges them."""

from unittest.mock import patch

import pytest

from avf import storage
from avf.errors import SettingError
from avf_pipeline.stream import arrivals as module
from avf_pipeline.stream.arrivals import Arrivals, read_tickets
from avf_pipeline.stream.models import ModelWatcher
from tests.pipeline.support import Project, day
from tests.stream.support import HEADER, odd


def queued_at(second, arrivals):
    with patch.object(module.time, "monotonic", return_value=second):
        arrivals.look()
    tickets = [f.uri for f in storage.list_files(arrivals.queue) if f.size]
    files = read_tickets(line for uri in tickets for line in storage.read_bytes(uri).splitlines())
    for uri in tickets:
        storage.delete(uri)
    return files


def test_a_file_is_queued_once_and_only_when_it_has_stopped_changing(place):
    arrivals = Arrivals(place.spec(settle=1))
    for name in ("a.csv", "_SUCCESS", ".hidden", "b.csv.tmp"):
        place.put(name, "")
    assert queued_at(0, arrivals) == []
    whole = place.put("a.csv", HEADER)
    assert [queued_at(second, arrivals) for second in (0.9, 1.5, 2, 3)] == [[], [], [whole], []]


def test_a_restart_queues_only_what_has_no_receipt(place):
    place.score("done.csv", HEADER + odd("a"))
    new = place.put("new.csv", HEADER)
    assert queued_at(0, Arrivals(place.spec())) == [new]


def test_a_file_that_could_not_be_fetched_is_queued_again_later(place):
    arrivals, file = Arrivals(place.spec(once=False)), place.put("a.csv", HEADER)
    assert queued_at(0, arrivals) == [file]
    with patch.object(module.time, "monotonic", return_value=0):
        arrivals.finished(file, failed=True)
    assert [queued_at(second, arrivals) for second in (1, 60)] == [[], [file]]


def test_each_newly_published_day_becomes_the_baseline(place, tmp_path):
    project = Project(tmp_path / "project").fill(1, 3)
    spec = place.spec(model=None, store=project.dataset.store, dataset="payments")
    with pytest.raises(SettingError, match="no published day"):
        ModelWatcher(spec)
    project.run(1)
    baselines = ModelWatcher(spec)
    assert f"/{day(1)}/" in baselines.latest().name
    for number in (3, 2):
        project.run(number)
        assert f"/{day(3)}/" in baselines.latest().name


def test_a_damaged_new_model_leaves_the_old_one_in_force(place):
    baselines = ModelWatcher(place.spec())
    old = baselines.latest()
    storage.write_bytes(place.model, b"half a model")
    assert baselines.latest() is old
    place.fit(lower=7)
    assert baselines.latest().model.lower == 7
