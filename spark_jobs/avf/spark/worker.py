"""Spares a reused Python worker most of what Spark makes it do between two tasks."""

import gc
import sys
from zipimport import zipimporter


def lighten_next_task() -> None:
    """Before each task Spark has every cached importer read its whole zip file's index again, and
    after each it collects garbage. Together they take about 0.14 s, as long as a small pass."""
    for path, importer in list(sys.path_importer_cache.items()):
        if isinstance(importer, zipimporter):
            del sys.path_importer_cache[path]
    # Only once, when little but modules is alive: what is frozen is never collected.
    if not gc.get_freeze_count():
        gc.freeze()
