"""The second pass: scores, the top k, flags and metrics."""
