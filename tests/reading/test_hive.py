import datetime as dt

import pyarrow as pa
import pyarrow.dataset as ds
import pytest

from avf.table.engine import Threads
from avf_pipeline.settings.read import ReadSettings
from avf_pipeline.sources.files.convert import SourceFile, convert
from avf_pipeline.sources.files.find import find_files
from avf_pipeline.sources.files.hive import partition_values


def columns(pattern, out):
    uris = [file.uri for file in find_files(str(pattern))]
    files = [SourceFile(uri, uri, partition_values(uri, str(pattern))) for uri in uris]
    done = convert(files, str(out), ReadSettings(), Threads(), in_place=True)
    return done.rows().head(done.received).sort_by("n").to_pydict()


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_a_partitioned_table_comes_back_whole(tmp_path, form):
    table = {
        "n": [1, 2, 3, 4],
        "country": ["NO", "NA", None, "a/b ö"],
        "day": [dt.date(2026, 3, 1)] * 4,
        "zip": ["007", "7", "7", "8"],
        "shard": [1, 2, 2, 10],
    }
    keys = {"partitioning": list(table)[1:], "partitioning_flavor": "hive"}
    ds.write_dataset(pa.table(table), tmp_path / "env=prod", format=form, **keys)
    assert columns(tmp_path / "env=prod", tmp_path / "out") == table


def test_only_folders_that_the_source_leaves_open_become_columns(tmp_path):
    (folder := tmp_path / "in/month=03/country=NO/kind=x").mkdir(parents=True)
    (folder / "a=b.csv").write_text("n,Kind\n1,own\n")
    found = columns(tmp_path / "in/month=03/*/*/*.csv", tmp_path / "out")
    assert found == {"n": [1], "Kind": ["own"], "country": ["NO"]}
