"""AVF on Spark."""
