import pyarrow as pa
import pytest

from avf import serial
from avf.errors import DataError
from avf.model.detector import Model
from avf.model.fitting import fit
from avf.options import METHODS, Options
from avf.table.chunks import TableChunk
from avf.table.rows import Rows
from avf_pipeline.cli.generate import generate

TABLE = pa.concat_tables(generate("payments", 2000, outliers=0.01))


def model_of(method):
    return fit(Rows.from_table(TABLE), Options(method, label="label", segment_by="channel"))


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_model_says_the_same(method):
    model = model_of(method)
    before, after = (m.view(TableChunk(TABLE)) for m in (model, Model.from_bytes(model.to_bytes())))
    assert after.scores().tolist() == before.scores().tolist()
    reasons = [
        [flags.reasons for flags in view.findings(in_sample=True)] for view in (before, after)
    ]
    assert reasons[0] == reasons[1] != []


def test_a_damaged_or_newer_file_is_refused(monkeypatch):
    with pytest.raises(DataError, match="damaged"):
        Model.from_bytes(model_of("avf").to_bytes()[:-40])
    with monkeypatch.context() as patch:
        patch.setattr(serial, "FORMAT_VERSION", serial.FORMAT_VERSION + 1)
        newer = model_of("avf").to_bytes()
    with pytest.raises(DataError, match="newer version"):
        Model.from_bytes(newer)
