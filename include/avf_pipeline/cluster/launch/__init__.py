"""What every Spark target runs, and how a failed job tells its cause."""
