"""Running the checks as a scan does, without its ranking and files."""

from dataclasses import replace

import pyarrow as pa

from avf.checks.groups.search import fit_new_keys
from avf.model.fitting import fit_model, summarize_for
from avf.options import Options
from avf.table.rows import Rows


def flagged(table: pa.Table, baseline: pa.Table | None) -> set[tuple[int, str]]:
    """The row and each column of every finding."""
    options, rows = Options("avf"), Rows.from_table(table)
    known = Rows.from_table(baseline) if baseline else rows
    model = fit_model(summarize_for(known, options), options, clean=bool(baseline), rows=known)
    if baseline:
        model = replace(model, checks=[*model.checks, *fit_new_keys(model.checks, rows)])
    return {
        (chunk.start + position, column)
        for chunk in rows.chunks
        for flags in model.view(chunk).findings(in_sample=not baseline)
        for position in flags.positions.tolist()
        for column in flags.columns
    }
