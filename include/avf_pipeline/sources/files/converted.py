"""What reading hands on to the later stages."""

import base64
from dataclasses import replace

import pyarrow as pa
from pydantic import BaseModel

from avf.counting.roles import user_columns
from avf.options import Options
from avf.table.engine import Engine
from avf.table.rows import Part, Rows
from avf_pipeline.outcome import InputFile, RejectedRow
from avf_pipeline.sources.files.sensitive import named_columns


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
    sensitive: tuple[str, ...] = ()
    """The columns that `sensitive` names, and all others that may hold their values."""

    @property
    def arrow_schema(self) -> pa.Schema:
        """The columns of all parts. A part may lack one, or hold a narrower type."""
        if not self.packed_schema:
            return pa.schema([])
        return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(self.packed_schema)))

    def masking(self, options: Options) -> Options:
        """The options, with every column of these rows that must be masked as `sensitive`.

        A name that matches no column stays, to be refused when the names are checked.
        """
        names = user_columns(self.arrow_schema)
        found = [
            n for secret in options.sensitive for n in named_columns(names, secret) or [secret]
        ]
        return replace(options, sensitive=tuple(dict.fromkeys([*found, *self.sensitive])))

    def rows(self, engine: Engine | None = None) -> Rows:
        return Rows.from_parquet(self.parts, engine, self.arrow_schema)


def pack(schema: pa.Schema) -> str:
    return base64.b64encode(schema.serialize()).decode()
