"""A fitted model: fitting it, its thresholds, and what it says of any rows."""
