"""Which rows the label column calls outliers."""

import pyarrow as pa

from avf.errors import SettingError
from avf.options import Options
from avf.results import MASK
from avf.table.chunks import Chunk

LABEL = "avf_label"
YES, NO = ("1", "true", "yes"), ("0", "false", "no")


def labels_of(chunk: Chunk, options: Options) -> pa.Array:
    """True for an outlier, and null for a row with no label."""
    assert options.label is not None
    levels = chunk.levels(options.label)
    texts = [text and text.casefold() for text in levels.text.to_pylist()]
    if not options.outlier:
        found = levels.text.take(levels.codes).unique().drop_null().to_pylist()
        if any(text.casefold() not in YES + NO for text in found):
            shown = MASK if options.label in options.sensitive else ", ".join(sorted(found)[:10])
            raise SettingError(
                f"label {options.label!r} holds {shown}: set outlier to the value that marks one"
            )
    wanted = {_spelling(value) for value in options.outlier or YES}
    return pa.array([text and text in wanted for text in texts], pa.bool_()).take(levels.codes)


def positive_class(options: Options) -> str:
    values = MASK if options.label in options.sensitive else " or ".join(options.outlier or YES[:2])
    return f"outliers ({options.label} = {values})"


def _spelling(value: str) -> str:
    text = value.strip().casefold()
    return text.removesuffix(".0") if text.removesuffix(".0").lstrip("-").isdigit() else text
