"""The lines that mute a pattern, ready to paste into the data set file."""

import datetime

DAYS = 30


def snippet(pattern_id: str, today: datetime.date) -> str:
    return (
        "mutes:\n"
        f"  - pattern: {_quoted(pattern_id)}\n"
        "    reason: Known and expected\n"
        f"    expires: {today + datetime.timedelta(DAYS)}\n"
    )


def _quoted(text: str) -> str:
    """A double-quoted YAML scalar. Python's escapes are YAML's too, and PyYAML is slow to load."""
    escaped = (
        char if char.isprintable() and char != "\\" else char.encode("unicode_escape").decode()
        for char in text
    )
    return '"' + "".join(escaped).replace('"', '\\"') + '"'
