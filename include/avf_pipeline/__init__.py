"""The daily pipeline around the detector: stages, store, report and command line."""
