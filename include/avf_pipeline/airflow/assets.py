"""Runs that start when an Airflow asset is updated."""

import datetime as dt
from typing import Any

from airflow.sdk import Asset, AssetAll, AssetOrTimeSchedule

from avf_pipeline.settings import Dataset
from avf_pipeline.stages.resolve import resolve


def with_assets(dataset: Dataset, clock: Any) -> Any:
    """The DAG's schedule, given its timetable or None."""
    if not dataset.asset:
        return clock
    # Not Asset.ref: Airflow 3.3 gives a run none of the events of an asset that it only refers to.
    assets = AssetAll(
        *(Asset(name=asset.name, uri=asset.uri or asset.name) for asset in dataset.asset)
    )
    return AssetOrTimeSchedule(timetable=clock, assets=assets) if clock else assets


def days_of_events(dataset: Dataset, context: Any) -> list[dt.date]:
    """The days named by the events that started the run. One that names none means yesterday."""
    if not dataset.asset:
        return []
    run_after = context["dag_run"].run_after
    days = set()
    for events in context["triggering_asset_events"].values():
        for extra in (event.extra or {} for event in events):
            # A data set's own `publish` task gives `days`.
            named = [extra["date"]] if extra.get("date") else list(extra.get("days") or [""])
            for date in named:
                days.update(resolve(dataset, run_after, date=str(date)[:10], to=extra.get("to")))
    return sorted(days)
