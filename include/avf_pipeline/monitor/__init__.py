"""A day against the days before it: its alarms and its verdict."""
