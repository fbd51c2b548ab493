"""Arrow's many types as the few that can be counted and put into words."""

import pyarrow as pa
import pyarrow.compute as pc

from avf.table.values import plain_type, whole

_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_PLAINER = {
    pa.float16(): pa.float32(),
    pa.string_view(): pa.large_string(),
    pa.date64(): pa.date32(),
}


def is_bytes(kind: pa.DataType) -> bool:
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view()) or (
        pa.types.is_fixed_size_binary(kind) and not pa.types.is_decimal(kind)
    )


def simplified(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Without its wrappings, and durations as seconds. Only text may stay a dictionary."""
    kind = plain_type(column.type)
    if isinstance(kind, pa.BaseExtensionType):
        return simplified(column.cast(kind.storage_type))
    if pa.types.is_run_end_encoded(kind):
        return simplified(pc.run_end_decode(column))
    if pa.types.is_dictionary(column.type) and kind not in (pa.string(), pa.large_string()):
        column = whole(column)
        return simplified(column.dictionary).take(column.indices)
    if pa.types.is_duration(kind):
        ticks = column.cast(pa.int64()).cast(pa.float64(), safe=False)
        return pc.divide(ticks, _PER_SECOND[kind.unit])
    return column.cast(_PLAINER[kind], safe=False) if kind in _PLAINER else column


def countable(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """The same values, simplified, with bytes as text."""
    column = simplified(column)
    if not is_bytes(column.type):
        return column
    encoded = whole(column.cast(pa.large_binary())).dictionary_encode()
    texts = [value.decode(errors="backslashreplace") for value in encoded.dictionary.to_pylist()]
    return pa.array(texts, pa.large_string()).take(encoded.indices)
