"""The words and number formats that the page, the terminal and the messages share."""

import datetime
import re
from collections.abc import Iterable

from avf.results import Alarm, Analysis, Cause, Pattern, Usual
from avf.table.values import counted, truncated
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
MAX_ALARMS = 20
LONGEST_NAME = 60
# Controls, line separators, overrides of the writing direction, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str, limit: int = 300) -> str:
    """One line of at most `limit` characters, with whatever a screen would obey spelled out."""
    line = _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text[: limit + 1])
    return truncated(line, limit)


def abridged(name: str) -> str:
    """A long name or value without its middle, as it is often the ends that tell two apart."""
    if len(name) > LONGEST_NAME:
        name = f"{name[: LONGEST_NAME - 36]}…{name[-35:]}"
    return plain(name)


def sentence(outcome: Outcome, text: str, limit: int = 500) -> str:
    """One line, in which long column names leave room for what is said of them."""
    columns = outcome.analysis.columns if outcome.analysis else []
    return plain(_with_short_names(text, (column.name for column in columns)), limit)


def has_baseline(analysis: Analysis) -> bool:
    """False where the rows were scored against themselves."""
    return any(level.usual != level.today for view in analysis.columns for level in view.levels)


def cause_text(cause: Cause, day_rows: int, has_baseline: bool) -> str:
    """Says so where the counts are the baseline's, lest they be read as the day's."""
    text = _with_short_names(cause.text, cause.columns)
    if not has_baseline or cause.of in (0, day_rows):
        return text
    return text.replace(f" {counted(cause.of)}", f" {counted(cause.of, 'baseline row')}")


def _with_short_names(text: str, names: Iterable[str]) -> str:
    for name in sorted((n for n in names if len(n) > LONGEST_NAME), key=len, reverse=True):
        text = text.replace(name, abridged(name))
    return text


def split_aside(sentence: str) -> tuple[str, str]:
    """A sentence, and apart from it any remark in brackets that ends it."""
    found = re.fullmatch(r"(.+) (\([^()]*\))", sentence)
    return (found[1], found[2]) if found else (sentence, "")


def figure(value: float | None, digits: int = 4) -> str:
    if value is None:
        return "n/a"
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"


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


def shown_alarms(outcome: Outcome) -> list[Alarm]:
    return outcome.analysis.verdict.alarms[:MAX_ALARMS] if outcome.analysis else []


def muted(outcome: Outcome) -> list[str]:
    """What mutes kept from asking for review, each with the mute's reason."""
    if outcome.analysis is None:
        return []
    found = [(alarm.text, alarm.muted) for alarm in outcome.analysis.verdict.alarms]
    found += [(f"{counted(p.rows)}: {p.reason}", p.muted) for p in outcome.analysis.patterns]
    return [f"{text} ({reason})" for text, reason in found if reason is not None]


def answers_used(outcome: Outcome) -> str:
    """As in "2 mutes, 14 rows marked fine"."""
    phrases = {
        "accept": ("accepted alarm", ""),
        "mute": ("mute", ""),
        "incident": ("day", " marked as an incident"),
        "fine": ("row", " marked fine"),
        "bad": ("row", " marked bad"),
    }
    used = ((len(outcome.answers.get(kind, ())), *words) for kind, words in phrases.items())
    return ", ".join(counted(count, noun) + rest for count, noun, rest in used if count)


def review_reasons(outcome: Outcome) -> list[str]:
    """Why the day needs review, less what the headline, or a list of patterns, says already."""
    reasons = outcome.analysis.verdict.reasons if outcome.analysis else []
    said = [] if shown_alarms(outcome) else [pattern.reason for pattern in live_patterns(outcome)]
    return [r for r in reasons if r not in outcome.headline and not any(s in r for s in said)]


def failed_checks(outcome: Outcome) -> list[str]:
    """Blocking ones first, less those that the headline or an alarm names."""
    said = [outcome.headline, *(alarm.text for alarm in shown_alarms(outcome))]
    failed = [check for check in outcome.checks if not check.passed]
    failed.sort(key=lambda check: check.severity != "blocking")
    lines = (
        f"Check failed: {check.description}" + (f" ({check.observed})" if check.observed else "")
        for check in failed
        if not any(check.description in text for text in said)
    )
    return list(dict.fromkeys(lines))


def warnings(outcome: Outcome) -> list[str]:
    """Failed checks, and then the notices of each stage."""
    notices = outcome.notices + (outcome.analysis.notices if outcome.analysis else [])
    return list(dict.fromkeys(failed_checks(outcome) + notices))
