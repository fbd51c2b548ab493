import itertools
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from avf.table.engine import Threads
from avf_pipeline.settings.read import ReadSettings
from avf_pipeline.sources.files import piece, plan, source
from avf_pipeline.sources.files.convert import SourceFile, convert
from avf_pipeline.sources.files.converted import Converted


@dataclass
class Read:
    done: Converted

    @property
    def table(self):
        return self.done.rows().head(self.done.received)

    @property
    def columns(self):
        return self.table.to_pydict()

    @property
    def types(self):
        return {field.name: str(field.type) for field in self.done.arrow_schema}

    @property
    def notices(self):
        return " ".join(self.done.notices)

    @property
    def row_numbers(self):
        return [int(row) for chunk in self.done.rows().chunks for row in chunk.row_numbers()]


@pytest.fixture
def read(tmp_path):
    """Convert one content as `data.csv`, or several by their names."""
    calls = itertools.count()

    def run(files, *, engine=None, in_place=False, sensitive=(), **settings):
        folder = tmp_path / str(next(calls))
        folder.mkdir()
        files = files if isinstance(files, dict) else {"data.csv": files}
        for name, content in files.items():
            if isinstance(content, pa.Table):
                pq.write_table(content, folder / name)
            else:
                (folder / name).write_bytes(
                    content.encode() if isinstance(content, str) else content
                )
        done = convert(
            [SourceFile(str(folder / name), name) for name in files],
            str(folder / "out"),
            ReadSettings(**settings),
            engine or Threads(2),
            in_place=in_place,
            sensitive=sensitive,
        )
        result = Read(Converted.model_validate_json(done.model_dump_json()))
        assert done.received == done.rejected + (done.rows().count if done.parts else 0)
        assert done.received == sum(file.rows for file in done.inputs)
        return result

    return run


@pytest.fixture
def small_pieces(monkeypatch):
    """Blocks, spans and chunks so small that a file of a few kilobytes has many of each."""
    monkeypatch.setattr(source, "BLOCK_BYTES", 700)
    monkeypatch.setattr(plan, "SPAN_BYTES", 3_000)
    monkeypatch.setattr(plan, "LEAST_DIVIDED_BYTES", 3_000)
    monkeypatch.setattr(plan, "BUNDLE_FILES", 2)
    monkeypatch.setattr(piece, "CHUNK_ROWS", 40)
