"""The one place that reads input: users' files in, typed and flat Parquet out."""
