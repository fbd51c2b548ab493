"""From a click or a command to an answer: finds the alarm or the rows that it is about."""
