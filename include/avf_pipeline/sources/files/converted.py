"""What reading hands on to the later stages."""

import base64

import pyarrow as pa
from pydantic import BaseModel

from avf.table.engine import Engine
from avf.table.rows import Part, Rows
from avf_pipeline.outcome import InputFile, RejectedRow


class Converted(BaseModel):
    parts: list[Part] = []
    received: int = 0
    """The rows in the parts, and the rejected ones. 0 means that there is no data."""
    rejected: int = 0
    inputs: list[InputFile] = []
    rejected_rows: list[RejectedRow] = []
    """The first 20."""
    rejected_uri: str | None = None
    notices: list[str] = []
    packed_schema: str = ""

    @property
    def arrow_schema(self) -> pa.Schema:
        """The columns of all parts. A part may lack one, or hold a narrower type."""
        if not self.packed_schema:
            return pa.schema([])
        return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(self.packed_schema)))

    def rows(self, engine: Engine | None = None) -> Rows:
        return Rows.from_parquet(self.parts, engine, self.arrow_schema)


def pack(schema: pa.Schema) -> str:
    return base64.b64encode(schema.serialize()).decode()
