"""Whether a run may begin: each of its days has its completion marker, or is past waiting for."""

import datetime as dt

from avf import storage
from avf_pipeline.settings import Dataset
from avf_pipeline.stages.ingest.raw import address


def ready(dataset: Dataset, days: list[dt.date], now: dt.datetime) -> bool:
    """At the deadline ingest goes ahead, finds no marker, and the day is published as no_data."""
    patience, today = dt.timedelta(hours=dataset.wait_hours), now.astimezone(dataset.zone).date()
    awaited = [day for day in days if day <= today and now < dataset.due(day) + patience]
    return not dataset.marker or all(storage.stat(address(dataset.marker, day)) for day in awaited)
