"""Data set files, and the project that holds them."""

from avf_pipeline.settings.dataset import Dataset, Recipe
from avf_pipeline.settings.loading import load_dataset, load_datasets, parse_dataset
from avf_pipeline.settings.project import default_store, project_folder

__all__ = [
    "Dataset",
    "Recipe",
    "default_store",
    "load_dataset",
    "load_datasets",
    "parse_dataset",
    "project_folder",
]
