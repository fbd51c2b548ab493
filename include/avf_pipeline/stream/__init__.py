"""Score arriving files or Kafka messages against a frozen model, on Structured Streaming."""
