"""Running the checks alone, which is far quicker than a whole analysis."""

import pyarrow as pa

from avf.counting.summary import summarize
from avf.model.fitting import fit_model
from avf.options import Options
from avf.table.rows import Rows


def findings(data, baseline=None, chunk_rows=None, sample_rows=1 << 16, kind=None):
    """Each flagged row's first reason."""
    options = Options("avf")
    rows, known = (
        Rows.from_table(pa.table(table), chunk_rows=chunk_rows)
        for table in (data, baseline or data)
    )
    summary = summarize(known, options, sample_rows)
    model = fit_model(summary, options, clean=baseline is not None, rows=known)
    found = {}
    for chunk in rows.chunks:
        for flags in model.view(chunk).findings(in_sample=baseline is None):
            for position, reason in zip(flags.positions, flags.reasons.to_pylist(), strict=True):
                if kind in (None, flags.kind):
                    found.setdefault(chunk.start + int(position), reason)
    return found


def words(random, count, length=8):
    letters = random.choice(list("abcdefghijklmnopqrstuvwy"), (count, length))
    return ["".join(word).capitalize() for word in letters]
