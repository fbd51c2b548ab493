"""The daily verdict on real feeds: how often it alarms, and which planted incidents it names."""
