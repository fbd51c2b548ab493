"""Attribute Value Frequency outlier detection on Arrow data."""
