"""The words and number formats that the page, the terminal and the messages share."""

import datetime
import re

from avf.results import Pattern, Usual
from avf.table.values import counted
from avf_pipeline.outcome import Outcome

STATUS_LABELS = {
    "ok": "OK",
    "review": "Needs review",
    "learning": "Learning",
    "closed": "Closed",
    "no_data": "No data",
    "invalid": "Invalid",
    "failed": "Failed",
}
# Controls, line separators, overrides of the writing direction, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str, limit: int = 300) -> str:
    """One line of at most `limit` characters, with whatever a screen would obey spelled out."""
    line = _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text[: limit + 1])
    return line if len(line) <= limit else line[: limit - 1] + "…"


def split_aside(sentence: str) -> tuple[str, str]:
    """A sentence, and apart from it any remark in brackets that ends it."""
    found = re.fullmatch(r"(.+) (\([^()]*\))", sentence)
    return (found[1], found[2]) if found else (sentence, "")


def figure(value: float | None) -> str:
    if value is None:
        return "n/a"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def usually(usual: Usual) -> str:
    return f"usually {usual.low:,}" + (f" to {usual.high:,}" if usual.high > usual.low else "")


def long_date(date: str) -> str:
    day = datetime.date.fromisoformat(date)
    return f"{day:%A} {day.day} {day:%B %Y}"


def full_date(date: str) -> str:
    return f"{short_date(date)} {date[:4]}"


def short_date(date: str) -> str:
    day = datetime.date.fromisoformat(date)
    return f"{day.day} {day:%b}"


def title(outcome: Outcome) -> str:
    subject = " ".join(filter(None, [plain(outcome.dataset, 60), outcome.date]))
    return f"{subject}: {STATUS_LABELS[outcome.status]}"


def row_counts(outcome: Outcome) -> str:
    rows = outcome.rows
    received = f"{counted(rows.received, 'row')} received"
    if outcome.analysis and outcome.analysis.verdict.usual_rows:
        received += f" ({usually(outcome.analysis.verdict.usual_rows)})"
    return f"{received}, {rows.scored:,} scored, {rows.rejected:,} rejected"


def pattern_line(pattern: Pattern) -> str:
    return f"{counted(pattern.rows, 'row')}: {pattern.reason}{' (new)' if pattern.new else ''}"


def live_patterns(outcome: Outcome) -> list[Pattern]:
    patterns = outcome.analysis.patterns if outcome.analysis else []
    return [pattern for pattern in patterns if pattern.muted is None]


def review_reasons(outcome: Outcome) -> list[str]:
    """Why the day needs review, less what the headline and the patterns say already."""
    reasons = outcome.analysis.verdict.reasons if outcome.analysis else []
    said = [pattern.reason for pattern in live_patterns(outcome)]
    return [r for r in reasons if r not in outcome.headline and not any(s in r for s in said)]


def warnings(outcome: Outcome) -> list[str]:
    """Failed checks, blocking ones first, and then the notices of each stage."""
    failed = [check for check in outcome.checks if not check.passed]
    failed.sort(key=lambda check: check.severity != "blocking")
    lines = [
        f"Check failed: {check.description}" + (f" ({check.observed})" if check.observed else "")
        for check in failed
        if check.description not in outcome.headline
    ]
    notices = outcome.notices + (outcome.analysis.notices if outcome.analysis else [])
    return list(dict.fromkeys(lines + notices))
