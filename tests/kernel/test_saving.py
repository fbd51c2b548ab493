import io
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import avf
from avf import serial
from avf.errors import DataError
from avf.methods.subspace import penalties, splits, tables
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
    assert after.causes() == before.causes()


def test_a_saved_model_does_not_depend_on_the_code_s_constants(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(splits, "TABLES", 20)
        patch.setattr(splits, "DEPTH", 6)
        for module in (tables, penalties):
            patch.setattr(module, "FIXED_POINT", 100)
        model = model_of("subspace")
        before = model.view(TableChunk(TABLE)).scores()
    after = Model.from_bytes(model.to_bytes()).view(TableChunk(TABLE)).scores()
    assert after.tolist() == before.tolist()
    assert after.tolist() != model_of("subspace").view(TableChunk(TABLE)).scores().tolist()


def test_a_class_is_saved_under_its_tag_and_not_its_name():
    saved = zipfile.ZipFile(io.BytesIO(model_of("log-frequency").to_bytes())).read("tree.json")
    assert b'"log_frequency"' in saved
    assert b"LogFrequency" not in saved


def test_a_damaged_or_newer_file_is_refused(monkeypatch):
    with pytest.raises(DataError, match="damaged"):
        Model.from_bytes(model_of("avf").to_bytes()[:-40])
    with monkeypatch.context() as patch:
        patch.setattr(serial, "FORMAT_VERSION", serial.FORMAT_VERSION + 1)
        newer = model_of("avf").to_bytes()
    with pytest.raises(DataError, match="newer version"):
        Model.from_bytes(newer)


def test_a_model_of_many_segments_is_small_and_still_knows_each():
    random = np.random.default_rng(0)
    shop = np.arange(200).repeat(150)
    amounts = (random.lognormal(0, 0.2, len(shop)) * (10 + shop)).round(2)
    amounts[7] = 150  # Usual in most shops, but not in this one.
    table = pa.table(
        {"shop": shop.astype(str), "amount": amounts, "weight": random.random(len(shop)).round(4)}
    )
    model = avf.fit(table, segment_by="shop", lower_quantile=None).model
    pq.write_table(table, file := io.BytesIO())
    assert len(model.segments) == 200
    assert len(model.to_bytes()) < 3 * file.tell()
    assert model.view(TableChunk(table)).scores().argmin() == 7
