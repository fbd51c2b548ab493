"""The steps of the ingest stage: find and keep the raw files, convert them, split them by day."""
