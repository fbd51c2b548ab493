"""A day's verdict: its alarms less those that are muted or accepted, and one sentence on them."""

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from avf.results import Alarm, Pattern, Verdict
from avf.table.values import counted, share_text
from avf_pipeline.outcome import CheckResult
from avf_pipeline.settings.mutes import Mute

ACCEPTED = "Accepted as the new normal"
MOST_REASONS = 10
FINDINGS_OF_KIND = {
    "new_values": "rare_value",
    "mix": "rare_value",
    "format": "stray",
    "extreme": "out_of_range",
    "missing": "missing",
}
"""For some kinds of alarm, the kind of finding that flags the same rows one by one."""
RULE_FINDINGS = ("broken_relation", "broken_pair")
MANY_BREAKS, MANY_TIMES = 0.1, 10


@dataclass(frozen=True)
class Silenced:
    """What people have said not to raise, as of one day."""

    date: dt.date | None = None
    mutes: Sequence[Mute] = ()
    accepted: Sequence[tuple[str, dt.date]] = ()
    """Each alarm's id, and the day on which it was accepted."""

    def reason(self, *ids: str) -> str | None:
        """Expiry goes by the data's date, so that a rerun gives the same result."""
        live = (m for m in self.mutes if self.date is None or self.date <= m.expires)
        return next((mute.reason for mute in live if mute.pattern in ids), None)

    def apply(self, alarm: Alarm) -> Alarm | None:
        """None for an alarm that was accepted on an earlier day, and has lasted since."""
        for name, date in self.accepted:
            if name == alarm.id and (alarm.since or "") <= str(date):
                return replace(alarm, muted=ACCEPTED) if date == self.date else None
        ids = [alarm.id]
        # Which of its columns an alarm is named after may differ from day to day.
        for name in alarm.columns:
            ids += [f"{alarm.kind}:{name}", f"surge:{name}"]
            ids.append(f"{FINDINGS_OF_KIND.get(alarm.kind)}:{name}")
        return replace(alarm, muted=self.reason(*ids))


def verdict_of(alarms: Sequence[Alarm], quiet: str, learning: bool = False) -> Verdict:
    """`quiet` is the headline where no alarm stands and none is muted."""
    live = [alarm for alarm in alarms if not alarm.muted]
    muted = [alarm for alarm in alarms if alarm.muted]
    headline = live[0].text if live else quiet
    if muted and not live:
        others = f", and {len(muted) - 1} more" if len(muted) > 1 else ""
        headline = f"Muted ({muted[0].muted}){others}: {muted[0].text}"
    reasons = [alarm.text for alarm in live[:MOST_REASONS]]
    return Verdict(bool(live), headline, reasons, alarms=live + muted, learning=learning)


def verdict_of_findings(
    alarms: Sequence[Alarm], patterns: Sequence[Pattern], flagged: int, rows: int
) -> Verdict:
    """With no past days to say what is usual, any finding is worth a look."""
    live = [pattern for pattern in patterns if not pattern.muted]
    quiet = f"No findings in {counted(rows)}"
    if patterns and not live:
        quiet = f"Muted ({patterns[0].muted}): {_line(patterns[0])}"
    verdict = verdict_of(alarms, quiet)
    if live and not verdict.review:
        verdict.headline = (
            f"{counted(len(live), 'pattern')}, {flagged:,} of {counted(rows)} flagged"
        )
    verdict.reasons = [*verdict.reasons, *map(_line, live)][:MOST_REASONS]
    verdict.review = bool(verdict.reasons)
    return verdict


def of_rejected_rows(rejected: int, scored: int) -> Iterator[Alarm]:
    """Where there are no past days to say how many are usual."""
    if rejected:
        text = f"{rejected:,} of the rows could not be read"
        yield Alarm("rejected", "rejected", text, rows=rejected, of=rejected + scored)


def of_findings(
    patterns: Sequence[Pattern], usual: Mapping[str, float], alarms: Sequence[Alarm], rows: int
) -> Iterator[Alarm]:
    """A rule between columns that many rows break at once, which no one column's profile shows."""
    explained = {name for alarm in alarms for name in alarm.columns}
    for pattern in patterns:
        least = max(MANY_BREAKS, MANY_TIMES * usual.get(pattern.id, 0), MANY_TIMES / rows)
        if pattern.kind in RULE_FINDINGS and pattern.rows >= least * rows:
            if explained.isdisjoint(pattern.columns):
                text = (
                    f"{pattern.reason}: {pattern.rows:,} of {counted(rows)} "
                    f"({share_text(pattern.rows / rows)}); "
                    f"usually {share_text(usual.get(pattern.id, 0))}"
                )
                yield Alarm(
                    pattern.id,
                    "finding",
                    text,
                    pattern.columns,
                    rows=pattern.rows,
                    of=rows,
                    since=pattern.first_seen if pattern.new else None,
                    examples=pattern.examples,
                    file=pattern.file,
                )
            explained |= set(pattern.columns)


def with_checks(
    verdict: Verdict,
    checks: Sequence[CheckResult],
    past: Mapping[dt.date, Sequence[CheckResult]],
    silenced: Silenced,
) -> Verdict:
    """A failed check is an alarm, unless it fails on most days. Even then the headline says so."""
    alarms: list[Alarm] = []
    usual: list[str] = []
    for check in (check for check in checks if not check.passed):
        failed = {
            date: any(c.description == check.description and not c.passed for c in past[date])
            for date in sorted(past)
        }
        last_passed = max((date for date in failed if not failed[date]), default=dt.date.min)
        before = [fails for date, fails in failed.items() if date <= last_passed]
        text = f"Check failed: {check.description}" + f" ({check.observed})" * bool(check.observed)
        if failed and 2 * sum(before) >= len(before):
            usual.append(text)
            continue
        if cause := next((a for a in verdict.alarms if _covers(a, check.column)), None):
            cause.symptoms.append(text)
            continue
        since = min((date for date in failed if date > last_passed), default=silenced.date)
        text += f"; since {since}" * (since != silenced.date)
        columns = [check.column] if check.column else []
        alarm = Alarm(
            f"check:{check.description}",
            "check",
            text,
            columns,
            since=str(since) if since else None,
            unit="rows",
        )
        alarms += filter(None, [silenced.apply(replace(alarm, rows=check.failing_rows))])
    if not alarms and not usual:
        return verdict
    quiet = verdict.headline
    if usual and not verdict.review:
        quiet = f"Nothing new. {usual[0]}, as on most days before"
    joined = verdict_of([*verdict.alarms, *alarms], quiet, verdict.learning)
    reasons = list(dict.fromkeys([*joined.reasons, *verdict.reasons]))[:MOST_REASONS]
    headline = verdict.headline if verdict.review else joined.headline
    return replace(
        verdict, review=bool(reasons), headline=headline, reasons=reasons, alarms=joined.alarms
    )


def _covers(alarm: Alarm, column: str | None) -> bool:
    """Whether an alarm that stands already speaks of the column."""
    in_symptoms = any(symptom.startswith(f"{column} ") for symptom in alarm.symptoms)
    return not alarm.muted and (column in alarm.columns or in_symptoms)


def _line(pattern: Pattern) -> str:
    return f"{counted(pattern.rows)}: {pattern.reason}"
